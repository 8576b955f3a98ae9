/* What a client that grows trees does, alone and in transactions, and how often. */
#include "core/queue.h"
#include "support/model/actions.h"
#include "support/model/forest_requests.h"

enum {
    MOST_REQUESTS = 6
};

static const struct weighted_verb {
    int weights[2]; /* alone, and inside MULTI */
    const struct tree_verb *verb;
} verbs[] = {
    {{80, 40}, &tree_enqueue_verb},  {{60, 8}, &tree_take_verb},     {{60, 16}, &tree_answer_verb},
    {{6, 5}, &tree_cancel_verb},     {{4, 3}, &tree_retry_verb},     {{6, 2}, &tree_resume_verb},
    {{6, 0}, &tree_cancel_all_verb}, {{6, 0}, &tree_retry_all_verb}, {{10, 0}, &tree_skip_verb},
    {{10, 0}, &tree_sweep_verb},     {{5, 2}, &tree_qset_verb},
};

static const struct tree_verb *pick_verb(struct act *act)
{
    const struct weighted_verb *row = verbs;
    int total = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        total += verbs[i].weights[act->in_exec];
    for (int left = pick(act, total); left >= row->weights[act->in_exec]; row++)
        left -= row->weights[act->in_exec];
    return row->verb;
}

static struct tree_request make_request(struct act *act, const struct tree_verb *verb, int job)
{
    struct tree_request request = {.verb = verb, .job = job};

    verb->make(act, &request);
    return request;
}

static const struct core *core_of(const struct act *act)
{
    return store_core(act->machine->store);
}

static bool is_at_rest(const struct core *core)
{
    bool current = !core->released.head && !core->cancelled.head;

    for (const char *const *name = CHOICES("t0", "t1", "t2"); *name; name++) {
        const struct queue *queue = queue_find(core, bytes_of(*name));

        current &= !queue || queue_is_current(queue);
    }
    return current;
}

/* Leaves the lag as it is if the machine goes down, or a full disk holds the work up. */
static bool catch_up(struct act *act)
{
    struct forest *forest = &act->model->forest;

    for (int round = 0; forest->lag != LAG_NONE && !is_at_rest(core_of(act)); round++) {
        if (round == FOREST_JOBS)
            return expect(act, disk_may_be_full(act), "the trees never come to rest");
        for (int queue = 0; queue < FOREST_QUEUES; queue++)
            freeReplyObject(act_ask(act, "QLEN t%d", queue));
        freeReplyObject(act_ask(act, "DBSIZE"));
        if (act->unanswered)
            return true;
    }
    forest_settle(forest, act->now.elapsed_ms);
    forest->lag = LAG_NONE;
    forest->is_midway = false;
    return true;
}

static bool check_request(struct act *act, const struct tree_request *request,
                          const redisReply *reply)
{
    struct forest *forest = &act->model->forest;

    if (is_disk_full(reply) ? !expect_disk_to_be_small(act)
                            : !request->verb->check(act, request, reply))
        return fail_within(act->failure, "'%s' got '%.80s': ", request->line,
                           reply->str ? reply->str : "...");
    if (forest_settle(forest, act->now.elapsed_ms))
        forest->lag = MAX(forest->lag, LAG_REMOVALS);
    return true;
}

static bool act_on_tree(struct act *act, const struct tree_verb *verb)
{
    struct forest *forest = &act->model->forest;
    struct tree_request request = make_request(act, verb, pick(act, FOREST_JOBS));

    forest->is_midway = verb->spans_batches;

    g_autoptr(redisReply) reply = act_send(act, 0, request.line);

    if (!reply)
        return true;
    if (is_disk_full(reply) && verb->spans_batches) {
        forest_read(forest, core_of(act));
        return expect_disk_to_be_small(act);
    }
    forest->is_midway = false;
    return check_request(act, &request, reply);
}

struct plan {
    struct tree_request requests[MOST_REQUESTS];
    size_t count;
    bool guarded; /* the first request is then the GUARD */
};

/* The requests are mostly about one job and its relatives. */
static void make_plan(struct act *act, struct plan *plan)
{
    const struct tree_job *jobs = act->model->forest.jobs;
    int job = pick_tree_job(act, TREE_LEASED);

    plan->guarded = jobs[job].state == TREE_LEASED && pick(act, 4);
    if (plan->guarded) {
        plan->requests[0].job = job;
        tree_request_begin(&plan->requests[plan->count++], "GUARD", jobs[job].receipt);
    }
    for (int left = 1 + pick(act, MOST_REQUESTS - 1); left > 0; left--) {
        int other = pick(act, FOREST_JOBS);

        for (int tries = 12; tries > 0 && !forest_is_child(&act->model->forest, other, job) &&
                             !forest_is_child(&act->model->forest, job, other);
             tries--)
            other = pick(act, FOREST_JOBS);

        const struct tree_verb *verb = pick_verb(act);

        plan->requests[plan->count++] = make_request(act, verb, pick(act, 2) ? job : other);
    }
}

static bool check_exec(struct act *act, const struct plan *plan, const redisReply *reply)
{
    struct forest *forest = &act->model->forest;
    bool is_followed = true;

    if (is_disk_full(reply))
        return expect_disk_to_be_small(act);
    if (reply->type == REDIS_REPLY_ERROR)
        return expect(act, plan->guarded && is_error(reply, "EXECABORT"), reply->str);
    if (reply->elements != plan->count)
        return fail(act->failure, "it should have run");
    for (size_t i = plan->guarded; i < plan->count; i++) {
        if (plan->guarded && reply->element[i]->type == REDIS_REPLY_ERROR)
            return fail(act->failure, "a guarded EXEC ran, with '%s' inside",
                        reply->element[i]->str);

        /* Only the queues that a request names catch up, so the rest could go several ways. */
        is_followed &= forest->lag <= plan->requests[i].verb->bears;
        if (is_followed && !check_request(act, &plan->requests[i], reply->element[i]))
            return false;
    }
    if (!is_followed)
        forest_read(forest, core_of(act));
    return true;
}

static bool act_transaction_on_trees(struct act *act)
{
    struct plan plan = {0};

    act->in_exec = true;
    make_plan(act, &plan);
    freeReplyObject(act_ask(act, "MULTI"));
    for (size_t i = 0; i < plan.count; i++)
        freeReplyObject(act_send(act, 0, plan.requests[i].line));

    g_autoptr(redisReply) reply = act_ask(act, "EXEC");

    if (!reply || check_exec(act, &plan, reply))
        return true;
    for (size_t i = plan.count; i-- > 0;)
        fail_within(act->failure, "%.56s; ", plan.requests[i].line);
    return fail_within(act->failure, "MULTI; ");
}

static bool advance_clock(struct act *act)
{
    struct forest *forest = &act->model->forest;

    forest->is_midway = true;
    forest->lag = LAG_ANY;
    freeReplyObject(act_ask(act, "CLOCK ADVANCE %dms", pick_ms(act, 3000)));
    return act->unanswered || catch_up(act);
}

static bool audit(struct act *act)
{
    int choice = pick(act, 8);

    if (choice == 0)
        return audit_failing(act, pick(act, FOREST_QUEUES));
    if (choice == 1)
        return audit_children(act, pick_tree_job(act, TREE_WAITING));
    return audit_job(act, pick_tree_job(act, (enum tree_state)pick(act, TREE_EXPIRED + 1)));
}

static bool audit_after_restart(struct act *act)
{
    bool good = true;

    act->model->forest.needs_audit = false;
    for (int job = 0; job < FOREST_JOBS && good; job++)
        good = audit_job(act, job);
    for (int queue = 0; queue < FOREST_QUEUES && good; queue++)
        good = audit_failing(act, queue);
    return good || fail_within(act->failure, "after a restart, ");
}

bool act_on_forest(struct act *act)
{
    struct forest *forest = &act->model->forest;
    const struct tree_verb *verb = pick_verb(act);
    int choice = pick(act, 100);

    if (choice < 2)
        return act_ballast(act);
    if (choice < 3)
        return act_set_maxmemory(act);
    if (choice < 65 && forest->lag <= verb->bears)
        return act_on_tree(act, verb);
    if (!catch_up(act))
        return false;
    if (forest->lag != LAG_NONE)
        return act_ballast(act);
    if (forest->needs_audit)
        return audit_after_restart(act);
    if (choice < 65)
        return act_on_tree(act, verb);
    if (choice < 70)
        return advance_clock(act);
    return choice < 85 ? act_transaction_on_trees(act) : audit(act);
}
