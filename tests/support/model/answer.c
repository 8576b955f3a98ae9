/* ACK, NACK, EXTEND and GUARD, with receipts that count and with stale ones. */
#include "support/model/answer.h"

#include "support/model/actions.h"

enum {
    FORM_ACK,
    FORM_NACK,
    FORM_DEAD,
    FORM_SNOOZE,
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

static void make(struct act *act, struct model_request *request)
{
    static const char *const commands[FORMS] = {"ACK", "NACK", "NACK", "NACK", "EXTEND"};
    static const char *const options[FORMS] = {"", " ERROR why", " DEAD", " SNOOZE", ""};

    if (!act->in_exec && pick(act, 4))
        request->id = pick_job_to_answer(act, request->queue);
    request->form = pick(act, 4) ? pick(act, FORMS) : FORM_ACK;
    start_line(act, request, commands[request->form]);
    g_string_append(request->line, options[request->form]);
    if (request->form == FORM_ACK || request->form == FORM_DEAD || pick(act, 2))
        return;
    request->value = pick_ms(act, 3000);
    g_string_append_printf(request->line, " %s %dms", request->form == FORM_EXTEND ? "" : "DELAY",
                           request->value);
    request->pauses_group =
        request->form != FORM_EXTEND && model_uses_groups(request->queue) && pick(act, 3) == 0;
    if (request->pauses_group)
        g_string_append(request->line, " PAUSEGROUP");
}

static bool may_extend(const struct model_queue *queue, const struct model_job *job)
{
    return job->state == MODEL_LEASED || queue->order == MODEL_UNORDERED ||
           model_count_in(queue, job->group, MODEL_LEASED) == 0;
}

static bool check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    struct model_queue *queue = queue_of(act, request);
    struct model_job *job = job_named(act, request);
    int64_t now_ms = act->now.elapsed_ms;

    if (!receipt_counts(act, request) || (job->state == MODEL_DEAD && request->form != FORM_ACK) ||
        (request->form == FORM_EXTEND && !may_extend(queue, job)))
        return expect_number(act, reply, 0);
    if (request->pauses_group)
        model_pause(&queue->groups[job->group].limits, now_ms + request->value);
    job->receipt_counts = request->form == FORM_EXTEND;
    if (request->form == FORM_EXTEND) {
        job->state = MODEL_LEASED;
        job->lease_end_ms = now_ms + (request->value ? request->value : job->taken_for_ms);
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
