/* CANCEL, RETRY, RESCHEDULE, the commands that sweep a queue, and QSTAT. */
#include "support/model/actions.h"

static const char *state_name(const struct model_job *job, struct model_time now)
{
    static const char *const names[] = {"absent", "ready", "leased", "dead"};

    return job->state == MODEL_WAITING && model_remaining_ms(job->ready_at, now) > 0
               ? "delayed"
               : names[job->state];
}

static void make_cancel(struct act *act, struct model_request *request)
{
    (void)act;
    g_string_printf(request->line, "CANCEL q%d %d", request->queue, request->id);
}

static bool check_cancel(struct act *act, const struct model_request *request,
                         const redisReply *reply)
{
    struct model_job *job = job_named(act, request);
    const char *state = state_name(job, act->now);

    job->state = MODEL_ABSENT;
    return strcmp(reply->str ? reply->str : "absent", state) == 0 ||
           fail(act->failure, "the job was %s", state);
}

const struct verb cancel_verb = {make_cancel, check_cancel};

static void make_retry(struct act *act, struct model_request *request)
{
    (void)act;
    g_string_printf(request->line, "RETRY q%d %d", request->queue, request->id);
}

static bool check_retry(struct act *act, const struct model_request *request,
                        const redisReply *reply)
{
    struct model_job *job = job_named(act, request);
    bool dead = job->state == MODEL_DEAD;

    if (dead)
        model_retry(job, act->now.elapsed_ms);
    return expect_number(act, reply, dead);
}

const struct verb retry_verb = {make_retry, check_retry};

static void make_reschedule(struct act *act, struct model_request *request)
{
    request->value = pick(act, 2) * pick_ms(act, 3000);
    g_string_printf(request->line, "RESCHEDULE q%d %d DELAY %dms", request->queue, request->id,
                    request->value);
}

static bool check_reschedule(struct act *act, const struct model_request *request,
                             const redisReply *reply)
{
    struct model_job *job = job_named(act, request);

    if (job->state == MODEL_WAITING)
        model_wait(job, act->now.elapsed_ms + request->value);
    return expect_number(act, reply, job->state == MODEL_WAITING);
}

const struct verb reschedule_verb = {make_reschedule, check_reschedule};

enum {
    FORM_RETRYALL,
    FORM_PURGE,
    FORM_QDEL,
    FORMS
};

static void make_sweep(struct act *act, struct model_request *request)
{
    static const char *const commands[FORMS] = {"RETRYALL", "PURGE", "QDEL"};

    request->form = pick(act, FORMS);
    g_string_printf(request->line, "%s q%d %s", commands[request->form], request->queue,
                    request->form == FORM_PURGE ? "dead" : "");
}

static bool check_sweep(struct act *act, const struct model_request *request,
                        const redisReply *reply)
{
    struct model_queue *queue = queue_of(act, request);
    int count = model_count(queue, MODEL_DEAD);

    if (request->form == FORM_QDEL) {
        count = MODEL_IDS - model_count(queue, MODEL_ABSENT);
        *queue = (struct model_queue){0};
    }
    for (struct model_job *job = queue->jobs; job < queue->jobs + MODEL_IDS; job++) {
        if (job->state == MODEL_DEAD && request->form == FORM_RETRYALL)
            model_retry(job, act->now.elapsed_ms);
        else if (job->state == MODEL_DEAD)
            job->state = MODEL_ABSENT;
    }
    return expect_number(act, reply, count);
}

const struct verb sweep_verb = {make_sweep, check_sweep};

static void make_qstat(struct act *act, struct model_request *request)
{
    (void)act;
    g_string_printf(request->line, "QSTAT q%d", request->queue);
}

/* Inside EXEC, dead jobs that are past KEEPDEAD may still be counted. */
static bool check_qstat(struct act *act, const struct model_request *request,
                        const redisReply *reply)
{
    for (const char *const *state = CHOICES("delayed", "ready", "leased", "dead"); *state;
         state++) {
        int64_t count = 0;
        int64_t shown = number_in_map(reply, *state);

        for (int id = 0; id < MODEL_IDS; id++)
            count += strcmp(state_name(&queue_of(act, request)->jobs[id], act->now), *state) == 0;
        if (shown != count && !(shown > count && act->in_exec && strcmp(*state, "dead") == 0))
            return fail(act->failure, "%d jobs are %s, not %d", (int)count, *state, (int)shown);
    }
    return true;
}

const struct verb qstat_verb = {make_qstat, check_qstat};
