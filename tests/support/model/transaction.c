/*
 * MULTI and EXEC, with and without GUARD. The requests are mostly about one job, since it is what
 * they do to each other that is hard to foresee. An EXEC that does not run leaves the model as it
 * is, so anything that it did all the same shows up later.
 */
#include "support/model/actions.h"
#include "support/model/answer.h"
#include "support/model/groups.h"

enum {
    MOST_REQUESTS = 7
};

struct plan {
    struct model_request requests[MOST_REQUESTS];
    size_t count;
    size_t guards; /* which come first */
};

static void add(struct act *act, struct plan *plan, const struct verb *verb, int queue, int id)
{
    request_init(&plan->requests[plan->count++], act, verb, queue, id);
}

static void make_plan(struct act *act, struct plan *plan)
{
    int queue = pick(act, MODEL_QUEUES);
    int id = pick_job_to_answer(act, queue);

    if (pick(act, 3))
        add(act, plan, &guard_verb, queue, id);
    if (plan->count > 0 && pick(act, 8) == 0)
        add(act, plan, &guard_verb, queue, pick_job_to_answer(act, queue));
    plan->guards = plan->count;
    if (pick(act, 2))
        add(act, plan, &answer_verb, queue, id);
    for (int left = 1 + pick(act, 4); left > 0; left--) {
        const struct verb *verb = pick_verb_for_transaction(act);
        int its_queue = pick(act, 8) ? queue : pick(act, MODEL_QUEUES);

        add(act, plan, verb, its_queue, pick(act, 3) ? id : pick(act, MODEL_IDS));
    }
}

static redisReply *send_plan(struct act *act, const struct plan *plan)
{
    freeReplyObject(act_ask(act, "MULTI"));
    for (size_t i = 0; i < plan->count; i++)
        freeReplyObject(act_send(act, 0, plan->requests[i].line->str));
    return act_ask(act, "EXEC");
}

/* The server may judge more strictly than the run would, but only by a limit that there is. */
static bool check_cause(struct act *act, const struct plan *plan, const redisReply *reply)
{
    bool has_maxlen = false;
    bool has_job = false;
    bool needs_job = false;

    for (const struct model_request *request = plan->requests;
         request < plan->requests + plan->count; request++) {
        const struct model_queue *queue = queue_of(act, request);

        has_maxlen |= queue->limits.most[MODEL_MAXLEN] ||
                      limit_for_group(queue, request->definition.group, MODEL_MAXLEN) ||
                      strstr(request->line->str, "MAXLEN");
        has_job |= request->verb == &enqueue_verb;
        needs_job |= request->verb == &job_pause_verb || request->verb == &runnow_verb ||
                     request->verb == &history_verb;
    }
    return (is_error(reply, "EXECABORT") && plan->guards > 0 &&
            ((is_error(reply, "OOM ") && act->machine->settings.maxmemory_bytes) ||
             (is_error(reply, "MAXLEN") && has_job && has_maxlen) ||
             ((is_error(reply, "NOJOB ") || is_error(reply, "has ended")) && needs_job) ||
             (is_error(reply, "DEAD ") && has_job))) ||
           fail(act->failure, "there is no cause for '%s'", reply->str);
}

static bool has_grown(const struct model_queue *before, const struct model_queue *after, int group)
{
    return model_count_in(after, group, MODEL_WAITING) >
           model_count_in(before, group, MODEL_WAITING);
}

static void count_returned(struct act *act, const struct model_request *request,
                           const struct model_queue *before)
{
    const struct model_queue *after = queue_of(act, request);

    act->returned[request->queue] += has_grown(before, after, MODEL_ALL_GROUPS);
    for (int group = 0; group < MODEL_GROUPS; group++)
        act->returned_to_group[request->queue][group] += has_grown(before, after, group);
}

static bool check_each(struct act *act, const struct plan *plan, const redisReply *reply)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct model_request *request = &plan->requests[i];
        struct model_queue before = *queue_of(act, request);

        if (act->guarded && reply->element[i]->type == REDIS_REPLY_ERROR)
            return fail(act->failure, "a guarded EXEC ran, with '%s' inside",
                        reply->element[i]->str);
        if (!act_check(act, request, reply->element[i]))
            return false;
        if (request->verb != &enqueue_verb)
            count_returned(act, request, &before);
    }
    return true;
}

static bool check_exec(struct act *act, const struct plan *plan, const redisReply *reply)
{
    bool guards_hold = true;

    if (is_disk_full(reply))
        return expect_disk_to_be_small(act);
    for (size_t i = 0; i < plan->count; i++) {
        if (!act_reach(act, &plan->requests[i]))
            return false;
        guards_hold &= i >= plan->guards || receipt_counts(act, &plan->requests[i]);
    }
    if (!guards_hold)
        return expect(act, reply->type == REDIS_REPLY_NIL, "a guard's receipt does not count");
    if (reply->type == REDIS_REPLY_ERROR)
        return check_cause(act, plan, reply);
    act->in_exec = true;
    act->guarded = plan->guards > 0;
    return expect(act, reply->elements == plan->count, "it should have run") &&
           check_each(act, plan, reply);
}

bool act_transaction(struct act *act)
{
    struct plan plan = {0};

    act->in_exec = true;
    make_plan(act, &plan);
    act->in_exec = false;

    g_autoptr(redisReply) reply = send_plan(act, &plan);
    bool good = !reply || check_exec(act, &plan, reply);

    for (size_t i = plan.count; i-- > 0;) {
        if (!good)
            fail_within(act->failure, "%.48s; ", plan.requests[i].line->str);
        request_fini(&plan.requests[i]);
    }
    return good || fail_within(act->failure, "MULTI; ");
}
