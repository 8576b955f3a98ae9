/* CANCEL, RETRY, RESCHEDULE, and the commands that sweep a queue or a group. */
#include "support/model/actions.h"

static void make_cancel(struct act *act, struct model_request *request)
{
    (void)act;
    g_string_printf(request->line, "CANCEL q%d %d", request->queue, request->id);
}

static bool check_cancel(struct act *act, const struct model_request *request,
                         const redisReply *reply)
{
    struct model_job *job = job_named(act, request);
    const char *state = model_state_name(job, act->now);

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
        model_move_run(job, act->now.elapsed_ms + request->value);
    return expect_number(act, reply, job->state == MODEL_WAITING);
}

const struct verb reschedule_verb = {make_reschedule, check_reschedule};

enum {
    FORM_RETRYALL,
    FORM_PURGE,
    FORM_QDEL,
    FORMS
};

/* The request's value is an index into these. */
static const char *const swept_states[] = {"dead", "ALL", "ready", "delayed", "leased"};

static void make_sweep(struct act *act, struct model_request *request)
{
    static const char *const commands[FORMS] = {"RETRYALL", "PURGE", "QDEL"};

    request->form = pick(act, 4) ? pick(act, FORM_QDEL) : FORM_QDEL;
    request->value = request->form == FORM_PURGE ? pick(act, G_N_ELEMENTS(swept_states))
                                                 : request->form == FORM_QDEL;
    g_string_printf(request->line, "%s q%d %s", commands[request->form], request->queue,
                    request->form == FORM_PURGE ? swept_states[request->value] : "");
    if (request->form != FORM_QDEL)
        request_narrow(act, request, 2);
}

static bool check_sweep(struct act *act, const struct model_request *request,
                        const redisReply *reply)
{
    struct model_queue *queue = queue_of(act, request);
    int count = 0;

    for (struct model_job *job = queue->jobs; job < queue->jobs + MODEL_IDS; job++) {
        if (!model_matches(job, request->group, swept_states[request->value], act->now))
            continue;
        count++;
        if (request->form == FORM_RETRYALL)
            model_retry(job, act->now.elapsed_ms);
        else
            job->state = MODEL_ABSENT;
    }
    if (request->form == FORM_QDEL)
        *queue = (struct model_queue){0};
    return expect_number(act, reply, count);
}

const struct verb sweep_verb = {make_sweep, check_sweep};
