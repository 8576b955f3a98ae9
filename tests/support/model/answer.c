/* ACK, NACK, EXTEND and GUARD, with receipts that count and with stale ones. */
#include "support/model/answer.h"

#include "support/model/actions.h"

enum {
    FORM_ACK,
    FORM_NACK,
    FORM_DEAD,
    FORM_SNOOZE,
    FORM_RELEASE,
    FORM_EXTEND,
    FORMS
};

static bool counts(const struct model_job *job)
{
    return job->state != MODEL_ABSENT && job->receipt_counts;
}

int pick_job_to_answer(struct act *act, int queue)
{
    int first = pick(act, MODEL_IDS);

    for (int i = 0; i < MODEL_IDS; i++) {
        if (counts(&act->model->queues[queue].jobs[(first + i) % MODEL_IDS]))
            return (first + i) % MODEL_IDS;
    }
    return first;
}

bool receipt_counts(struct act *act, const struct model_request *request)
{
    const struct model_job *job = job_named(act, request);

    return counts(job) && strcmp(job->receipt.text, request->receipt.text) == 0;
}

static void start_line(struct act *act, struct model_request *request, const char *command)
{
    request->receipt = job_named(act, request)->receipt;
    if (!request->receipt.text[0])
        request->receipt = (struct model_receipt){"r-0000000000001"};
    g_string_printf(request->line, "%s q%d %s", command, request->queue, request->receipt.text);
}

static void add_duration(struct act *act, struct model_request *request)
{
    request->value = pick_ms(act, 3000);
    g_string_append_printf(request->line, " %s %dms", request->form == FORM_EXTEND ? "" : "DELAY",
                           request->value);
    request->pauses_group =
        request->form != FORM_EXTEND && model_uses_groups(request->queue) && pick(act, 3) == 0;
    if (request->pauses_group)
        g_string_append(request->line, " PAUSEGROUP");
}

static void make(struct act *act, struct model_request *request)
{
    static const char *const commands[FORMS] = {"ACK", "NACK", "NACK", "NACK", "NACK", "EXTEND"};
    static const char *const options[FORMS] = {"", "", " DEAD", " SNOOZE", " RELEASE", ""};
    static const char *const texts[FORMS] = {"RESULT", "ERROR", "ERROR", "ERROR", NULL, "PROGRESS"};

    if (!act->in_exec && pick(act, 4))
        request->id = pick_job_to_answer(act, request->queue);
    request->form = pick(act, 4) ? pick(act, FORMS) : FORM_ACK;
    start_line(act, request, commands[request->form]);
    g_string_append(request->line, options[request->form]);
    if (request->form == FORM_RELEASE)
        return;
    if (request->form != FORM_ACK && request->form != FORM_DEAD && pick(act, 2))
        add_duration(act, request);
    request->text = pick(act, 4) ? 1 + pick(act, 1000000) : 0;
    if (request->text)
        g_string_append_printf(request->line, " %s %d", texts[request->form], request->text);
}

/* The old place is counted from the run's due time, and so is on that clock. */
static void release(struct model_job *job, struct model_time now)
{
    struct model_due place = {job->due.ms + job->ready_after_ms, job->due.on_wall};
    bool keeps_place = !job->has_next && model_remaining_ms(place, now) <= 0;

    job->attempt--;
    model_wait(job, now.elapsed_ms);
    if (keeps_place)
        job->ready_at = place;
}

static void extend(struct model_job *job, const struct model_request *request, int64_t now_ms)
{
    model_forget_lapse(job);
    job->state = MODEL_LEASED;
    job->lease_end_ms = now_ms + (request->value ? request->value : job->taken_for_ms);
    if (request->text)
        job->progress = request->text;
}

static bool may_extend(const struct model_queue *queue, const struct model_job *job)
{
    return job->state == MODEL_LEASED || queue->order == MODEL_UNORDERED ||
           model_count_in(queue, job->group, MODEL_LEASED) == 0;
}

static bool check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    static const enum model_outcome outcomes[] = {MODEL_DONE, MODEL_FAILED, MODEL_FAILED,
                                                  MODEL_SNOOZED, MODEL_RELEASED};
    struct model_queue *queue = queue_of(act, request);
    struct model_job *job = job_named(act, request);
    int64_t now_ms = act->now.elapsed_ms;

    if (!receipt_counts(act, request) || (job->state == MODEL_DEAD && request->form != FORM_ACK) ||
        (request->form == FORM_EXTEND && !may_extend(queue, job)))
        return expect_number(act, reply, 0);
    if (request->pauses_group)
        model_pause(&queue->groups[job->group].limits, now_ms + request->value);
    job->receipt_counts = request->form == FORM_EXTEND;
    if (request->form != FORM_EXTEND)
        model_note_ending(job, outcomes[request->form], act->now.wall_ms, request->text);
    if (request->form == FORM_EXTEND) {
        extend(job, request, now_ms);
    } else if (request->form == FORM_RELEASE) {
        release(job, act->now);
    } else if (request->form == FORM_SNOOZE) {
        job->attempt--;
        model_wait(job, now_ms + request->value);
    } else if (request->form == FORM_NACK) {
        model_fail_attempt(queue, job, now_ms, request->value);
    } else {
        model_end_run(queue, job, request->form == FORM_DEAD, now_ms);
    }
    return expect_number(act, reply, 1);
}

const struct verb answer_verb = {make, check};

static void make_guard(struct act *act, struct model_request *request)
{
    start_line(act, request, "GUARD");
}

const struct verb guard_verb = {make_guard, check_ok};
