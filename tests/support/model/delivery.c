#include "support/model/delivery.h"

#include "support/model/actions.h"
#include "support/model/groups.h"

enum {
    FIELD_QUEUE,
    FIELD_ID,
    FIELD_PAYLOAD,
    FIELD_RECEIPT,
    FIELD_ATTEMPT,
    FIELD_DUE,
    FIELDS
};

/* What holds all of the queue back, or NULL. */
static const char *hold(const struct model_queue *queue, enum certainty certainty,
                        struct model_time now)
{
    const struct model_limits *limits = &queue->limits;
    int concurrency = limits->most[MODEL_CONCURRENCY];

    if (limits->paused_until_ms > now.elapsed_ms)
        return "the queue is paused";
    if (concurrency && model_count(queue, MODEL_LEASED) >= concurrency)
        return "the queue is at its CONCURRENCY";
    return is_at_rate(limits, limits->most[MODEL_RATE], certainty, now) ? "the queue is at its RATE"
                                                                        : NULL;
}

bool must_deliver(const struct model_queue *queue, struct model_time now)
{
    bool has_job = false;

    for (int group = 0; group < MODEL_GROUPS; group++)
        has_job |= !hold_of_group(queue, group, MUST, now);
    return has_job && !hold(queue, MUST, now);
}

static int64_t number_in(const redisReply *text, size_t offset)
{
    return g_ascii_strtoll(text->str + offset, NULL, 10);
}

static void deliver(struct model_queue *queue, struct model_job *job, const struct model_take *take,
                    redisReply **fields, struct model_time now)
{
    int64_t now_ms = now.elapsed_ms;
    struct model_group *group = &queue->groups[job->group];

    count_delivery(&queue->limits, now_ms);
    count_delivery(&group->limits, now_ms);
    group->since[MAY] = group->since[MUST] = 0;
    job->open = true;
    job->state = MODEL_LEASED;
    job->attempt++;
    job->taken_for_ms = take->lease_ms ? take->lease_ms : job->is.lease_ms;
    job->lease_end_ms = now_ms + job->taken_for_ms;
    job->receipt_counts = !take->noack;
    job->ready_after_ms =
        model_remaining_ms(job->ready_at, now) - model_remaining_ms(job->due, now);
    job->delivery = (struct model_entry){
        .due_ms = fields[FIELD_DUE]->integer, .taken_ms = now.wall_ms, .attempt = job->attempt};
    job->lapse_is_newest = false;
    job->is.first_enqueued_ms = -1;
    if (take->noack) {
        model_note_ending(job, MODEL_DONE, now.wall_ms, 0);
        model_end_run(queue, job, false, now_ms);
    } else {
        g_strlcpy(job->receipt.text, fields[FIELD_RECEIPT]->str, sizeof job->receipt.text);
    }
}

/* A waiter may be served from its second queue while the first is still catching up. */
static bool check_turn(struct act *act, const struct model_take *take,
                       const struct model_waiter *waiter, int queue)
{
    if (queue != take->queues[0] && queue != take->queues[take->queue_count - 1])
        return fail(act->failure, "it did not ask for q%d", queue);
    if (!waiter)
        return expect(act,
                      queue == take->queues[0] || act->may_find_nothing ||
                          !must_deliver(&act->model->queues[take->queues[0]], act->now),
                      "the first queue had a job to give");
    for (int i = 0; i < MODEL_WAITERS; i++) {
        const struct model_waiter *other = &act->model->waiters[i];

        if (waits_on(other, queue) && other->arrival < waiter->arrival)
            return fail(act->failure, "another had waited longer for q%d", queue);
    }
    return true;
}

/* A step of the wall clock does not sort an ordered group's open runs again. */
static bool may_overtake(const struct model_queue *queue, const struct model_job *job,
                         const struct model_job *first, struct model_time now)
{
    return model_waits_for_run(queue, job->group) && job->open && model_is_ready(job, now) &&
           job->is.priority == first->is.priority &&
           (job->ready_at.on_wall || first->ready_at.on_wall);
}

static bool check_choice(struct act *act, const struct model_queue *queue, int id)
{
    int group = queue->jobs[id].group;
    const char *held = hold(queue, MAY, act->now);

    if (!held)
        held = hold_of_group(queue, group, MAY, act->now);
    if (held)
        return fail(act->failure, "job %d came, but %s", id, held);

    int first = next_of_group(queue, group, act->now);
    int ahead = group_ahead_of(queue, group, act->now);

    if (id != first &&
        (first < 0 || !may_overtake(queue, &queue->jobs[id], &queue->jobs[first], act->now)))
        return fail(act->failure, "job %d came, but %d is first", id, first);
    return ahead < 0 || fail(act->failure, "job %d came, but it is the turn of group '%s'", id,
                             model_group_name(ahead));
}

static bool check_delivery(struct act *act, const struct model_take *take,
                           const struct model_waiter *waiter, const redisReply *reply)
{
    if (reply->elements != FIELDS)
        return fail(act->failure, "that is no job");

    redisReply **fields = reply->element;
    int index = (int)number_in(fields[FIELD_QUEUE], 1);

    if (!check_turn(act, take, waiter, index))
        return false;

    struct model_queue *queue = &act->model->queues[index];

    model_pass_time(queue, act->now);
    review_line(queue, act->now);

    int id = (int)number_in(fields[FIELD_ID], 0);
    struct model_job *job = &queue->jobs[id];

    if (!check_choice(act, queue, id))
        return false;
    if (number_in(fields[FIELD_PAYLOAD], 0) != job->is.payload)
        return fail(act->failure, "job %d has another payload", id);
    if (!expect_number(act, fields[FIELD_ATTEMPT], job->attempt + 1))
        return fail_within(act->failure, "the attempt of job %d: ", id);
    deliver(queue, job, take, fields, act->now);
    review_line(queue, act->now);
    return true;
}

bool check_taken(struct act *act, const struct model_take *take, const struct model_waiter *waiter,
                 const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR)
        return fail(act->failure, "a take cannot fail so");
    for (int i = 0; reply->elements == 0 && !act->may_find_nothing && i < take->queue_count; i++) {
        if (must_deliver(&act->model->queues[take->queues[i]], act->now))
            return fail(act->failure, "q%d had a job to give", take->queues[i]);
    }
    if (!take->count)
        return reply->elements == 0 || check_delivery(act, take, waiter, reply);
    for (size_t i = 0; i < reply->elements; i++) {
        if (!check_delivery(act, take, waiter, reply->element[i]))
            return false;
    }
    return expect(act, reply->elements <= (size_t)take->count, "that is more than COUNT");
}

void make_take(struct act *act, struct model_request *request)
{
    struct model_take *take = &request->take;

    g_string_append_printf(request->line, " q%d", request->queue);
    if (pick(act, 4) == 0) {
        take->queues[take->queue_count++] = (request->queue + 1) % MODEL_QUEUES;
        g_string_append_printf(request->line, " OR q%d", take->queues[1]);
    }
    if (pick(act, 5) == 0) {
        take->count = 1 + pick(act, 3);
        g_string_append_printf(request->line, " COUNT %d", take->count);
    }
    take->noack = pick(act, 8) == 0;
    if (take->noack) {
        g_string_append(request->line, " NOACK");
    } else if (pick(act, 4) == 0) {
        take->lease_ms = pick_ms(act, 4000);
        g_string_append_printf(request->line, " LEASE %dms", take->lease_ms);
    }
}

static void make(struct act *act, struct model_request *request)
{
    g_string_assign(request->line, "TAKE");
    make_take(act, request);
}

static bool check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    return check_taken(act, &request->take, NULL, reply);
}

const struct verb take_verb = {make, check};
