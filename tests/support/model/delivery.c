#include "support/model/delivery.h"

#include "support/model/actions.h"

enum {
    FIELD_QUEUE,
    FIELD_ID,
    FIELD_PAYLOAD,
    FIELD_RECEIPT,
    FIELD_ATTEMPT,
    FIELD_DUE,
    FIELDS
};

static bool goes_before(const struct model_job *one, const struct model_job *other,
                        struct model_time now)
{
    int64_t later_ms =
        model_remaining_ms(one->ready_at, now) - model_remaining_ms(other->ready_at, now);

    if (one->is.priority != other->is.priority)
        return one->is.priority > other->is.priority;
    return later_ms ? later_ms < 0 : one->is.sequence < other->is.sequence;
}

/* -1 if no job is ready. */
static int first_ready(const struct model_queue *queue, struct model_time now)
{
    int first = -1;

    for (int id = 0; id < MODEL_IDS; id++) {
        const struct model_job *job = &queue->jobs[id];

        if (job->state == MODEL_WAITING && model_remaining_ms(job->ready_at, now) <= 0 &&
            (first < 0 || goes_before(job, &queue->jobs[first], now)))
            first = id;
    }
    return first;
}

/* What holds the queue back if RATE counts that many of the latest deliveries, or NULL. */
static const char *hold(const struct model_queue *queue, int deliveries, struct model_time now)
{
    if (queue->paused)
        return "the queue is paused";
    if (queue->concurrency && model_count(queue, MODEL_LEASED) >= queue->concurrency)
        return "the queue is at its CONCURRENCY";
    if (queue->rate && deliveries >= queue->rate &&
        queue->delivered_ms[queue->rate - 1] + MODEL_RATE_SPAN_MS > now.elapsed_ms)
        return "the queue is at its RATE";
    return first_ready(queue, now) < 0 ? "no job is ready" : NULL;
}

/* The manual leaves open whether a new RATE counts earlier deliveries, so either will do. */
bool must_deliver(const struct model_queue *queue, struct model_time now)
{
    return !hold(queue, queue->deliveries, now);
}

static int64_t number_in(const redisReply *text, size_t offset)
{
    return g_ascii_strtoll(text->str + offset, NULL, 10);
}

static void deliver(struct model_queue *queue, struct model_job *job, const struct model_take *take,
                    const char *receipt, int64_t now_ms)
{
    for (int i = MODEL_MOST_RATE - 1; i > 0; i--)
        queue->delivered_ms[i] = queue->delivered_ms[i - 1];
    queue->delivered_ms[0] = now_ms;
    queue->deliveries++;
    queue->rated_deliveries++;
    job->state = MODEL_LEASED;
    job->attempt++;
    job->taken_for_ms = take->lease_ms ? take->lease_ms : job->is.lease_ms;
    job->lease_end_ms = now_ms + job->taken_for_ms;
    job->receipt_counts = !take->noack;
    if (take->noack)
        model_end_run(job, false, now_ms);
    else
        g_strlcpy(job->receipt.text, receipt, sizeof job->receipt.text);
}

/* A waiter may be served from its second queue while the first is still catching up. */
static bool check_turn(struct act *act, const struct model_take *take,
                       const struct model_waiter *waiter, int queue)
{
    if (queue != take->queues[0] && queue != take->queues[take->queue_count - 1])
        return fail(act->failure, "it did not ask for q%d", queue);
    if (!waiter)
        return expect(act,
                      queue == take->queues[0] ||
                          !must_deliver(&act->model->queues[take->queues[0]], act->now),
                      "the first queue had a job to give");
    for (int i = 0; i < MODEL_WAITERS; i++) {
        const struct model_waiter *other = &act->model->waiters[i];

        if (waits_on(other, queue) && other->arrival < waiter->arrival)
            return fail(act->failure, "another had waited longer for q%d", queue);
    }
    return true;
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

    const char *held = hold(queue, queue->rated_deliveries, act->now);
    int id = first_ready(queue, act->now);

    if (held)
        return fail(act->failure, "job %s came, but %s", fields[FIELD_ID]->str, held);
    if (number_in(fields[FIELD_ID], 0) != id)
        return fail(act->failure, "job %s came, but %d is first", fields[FIELD_ID]->str, id);

    struct model_job *job = &queue->jobs[id];

    if (number_in(fields[FIELD_PAYLOAD], 0) != job->is.payload)
        return fail(act->failure, "job %d has another payload", id);
    if (!expect_number(act, fields[FIELD_ATTEMPT], job->attempt + 1))
        return fail_within(act->failure, "the attempt of job %d: ", id);
    deliver(queue, job, take, fields[FIELD_RECEIPT]->str, act->now.elapsed_ms);
    return true;
}

bool check_taken(struct act *act, const struct model_take *take, const struct model_waiter *waiter,
                 const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR)
        return fail(act->failure, "a take cannot fail so");
    for (int i = 0; reply->elements == 0 && i < take->queue_count; i++) {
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
