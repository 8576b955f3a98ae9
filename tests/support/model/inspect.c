/* QSTAT and QLEN, of a queue and of one group. */
#include "support/model/actions.h"

static int count_shown_as(struct act *act, const struct model_request *request, const char *state)
{
    int count = 0;

    for (int id = 0; id < MODEL_IDS; id++)
        count += model_matches(&queue_of(act, request)->jobs[id], request->group, state, act->now);
    return count;
}

static void make(struct act *act, struct model_request *request)
{
    request->form = pick(act, 4) == 0;
    g_string_printf(request->line, "%s q%d", request->form ? "QLEN" : "QSTAT", request->queue);
    request_narrow(act, request, 2);
}

/* Inside EXEC, dead jobs that are past KEEPDEAD may still be counted. */
static bool check_counts(struct act *act, const struct model_request *request,
                         const redisReply *map)
{
    for (const char *const *state = CHOICES("delayed", "ready", "leased", "dead"); *state;
         state++) {
        int count = count_shown_as(act, request, *state);
        int64_t shown = number_in_map(map, *state);

        if (shown != count && !(shown > count && act->in_exec && strcmp(*state, "dead") == 0))
            return fail(act->failure, "%d jobs are %s, not %d", count, *state, (int)shown);
    }
    return true;
}

static bool check_open(struct act *act, const struct model_request *request, const redisReply *map)
{
    const struct model_queue *queue = queue_of(act, request);
    const char *id = field_of_map(map, "open")->str;

    if (!model_waits_for_run(queue, request->group))
        return expect(act, !id, "the group waits for no run");
    if (!id)
        return fail(act->failure, "the group has an open run");

    const struct model_job *job = &queue->jobs[g_ascii_strtoll(id, NULL, 10)];

    return expect(act, job->state != MODEL_ABSENT && job->open && job->group == request->group,
                  "that is no open run of the group");
}

static int count_listed_groups(const struct model_queue *queue, struct model_time now)
{
    int count = 0;

    for (int group = 1; group < MODEL_GROUPS; group++) {
        const struct model_limits *limits = &queue->groups[group].limits;
        bool listed = limits->paused_until_ms > now.elapsed_ms;

        for (int limit = 0; limit < MODEL_LIMITS; limit++)
            listed |= limits->most[limit] > 0;
        for (int id = 0; id < MODEL_IDS; id++)
            listed |= model_matches(&queue->jobs[id], group, "ALL", now);
        count += listed;
    }
    return count;
}

static bool check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    const struct model_queue *queue = queue_of(act, request);

    if (request->form)
        return expect_number(act, reply, model_count_in(queue, request->group, MODEL_WAITING));
    if (!check_counts(act, request, reply) ||
        !expect_pause(act, reply, limits_named(act, request)->paused_until_ms))
        return false;
    if (request->group != MODEL_ALL_GROUPS)
        return check_open(act, request, reply);
    return number_in_map(reply, "dead") > model_count(queue, MODEL_DEAD) ||
           expect(act, number_in_map(reply, "groups") == count_listed_groups(queue, act->now),
                  "the number of groups is wrong");
}

const struct verb qstat_verb = {make, check};
