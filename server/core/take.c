#include "core/take.h"

#include "core/payloads.h"
#include "core/read_ahead.h"
#include "core/state_heaps.h"
#include "core/upcoming.h"

enum {
    DELIVERY_BYTES = 128 /* the most that one adds to a list besides its texts */
};

struct instant take_reopens_at(const struct queue *queue)
{
    int64_t rate = queue_setting(queue, QUEUE_RATE);

    if (!rate_window_is_full(&queue->deliveries, rate))
        return (struct instant){NEVER_US, ELAPSED};
    return instant_after(
        instant_of(rate_window_latest(&queue->deliveries, (size_t)rate_count(rate))),
        rate_span_us(queue_setting(queue, QUEUE_RATE)));
}

enum hold take_hold(const struct queue *queue)
{
    int64_t concurrency = queue_setting(queue, QUEUE_CONCURRENCY);

    if (queue_setting(queue, QUEUE_PAUSED) != UNSET || queue->core->draining)
        return HOLD_PAUSED;
    if (concurrency != UNSET && queue_count(queue, JOB_LEASED) >= concurrency)
        return HOLD_CONCURRENCY;
    return take_reopens_at(queue).us != NEVER_US ? HOLD_RATE : HOLD_NONE;
}

struct job *take_next_job(const struct queue *queue)
{
    if (queue->groups)
        return turns_next_job(queue);

    struct job *job = state_heaps_first(queue, JOB_READY);

    return job && !job_is_incomplete(job) ? job : NULL;
}

bool take_is_possible(const struct queue *queue)
{
    if (queue_count(queue, JOB_READY) == 0 || !queue_is_current(queue) ||
        take_hold(queue) != HOLD_NONE)
        return false;
    if (queue->groups)
        return queue->groups->turns.count > 0;
    return (queue->core->jobs_lacking_zone == 0 && !queue->payloads) || take_next_job(queue);
}

static struct queue *choose_queue(const struct take *take)
{
    struct queue *best = NULL;

    for (size_t i = 0; i < take->queue_count && (take->fair || !best); i++) {
        struct queue *queue = take->queues[i];

        if (take_is_possible(queue) && (!best || queue->served < best->served))
            best = queue;
    }
    return best;
}

/* False if none of them is cold. */
static bool pin_next_payloads(const struct take *take, GPtrArray **pins)
{
    const struct queue *queue = choose_queue(take);

    if (!queue_has_cold_payloads(queue))
        return false;

    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    bool has_cold = false;

    upcoming_ready(queue, (struct reach){take->count, LIST_MAX_BYTES}, jobs);
    for (size_t i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];

        if (job_payload(job).data || job_payload_is_unreadable(job))
            continue;
        if (!*pins)
            *pins = payload_pins_new();
        g_ptr_array_add(*pins, payload_pin(job));
        if (i == 0)
            payload_hurry(job_held_payload(job));
        has_cold = true;
    }
    return has_cold;
}

bool take_has_payloads(const struct take *take, GPtrArray **pins)
{
    bool has_failed = false;

    for (size_t i = *pins ? (*pins)->len : 0; i > 0; i--) {
        const struct payload *payload = (*pins)->pdata[i - 1];

        if (!payload_has_come(payload))
            return false;
        has_failed |= !payload->bytes;
    }
    if (*pins && !has_failed && !take->lease.noack)
        return true;
    if (*pins)
        payload_pins_keep_ready(*pins);
    return !pin_next_payloads(take, pins);
}

static void note_delivery(struct queue *queue)
{
    struct core *core = queue->core;

    queue->served = ++core->sequence;
    queue->current_at = core->now.elapsed;
    if (queue_setting(queue, QUEUE_RATE) == UNSET)
        return;
    rate_window_forget(
        &queue->deliveries,
        (struct elapsed){core->now.elapsed.us - rate_span_us(queue_setting(queue, QUEUE_RATE))});
    rate_window_add(&queue->deliveries, core->now.elapsed);
    queue_expect(queue, take_reopens_at(queue));
}

/* A queue's place in a FAIR take. It is out of date if the queue was listed twice. */
struct place {
    struct queue *queue;
    uint64_t served;
};

/* Gives the queues of a take one job at a time. None that has had nothing to give gets a job
 * meanwhile. */
struct chooser {
    const struct take *take;
    GArray *places; /* NULL unless it is FAIR, with several queues and jobs */
    size_t next;    /* among those, or else among the take's queues */
};

static int compare_places(const void *a, const void *b)
{
    uint64_t served[] = {((const struct place *)a)->served, ((const struct place *)b)->served};

    return (served[0] > served[1]) - (served[0] < served[1]);
}

static void join_line(struct chooser *chooser, struct queue *queue)
{
    g_array_append_vals(chooser->places, &(struct place){queue, queue->served}, 1);
}

static struct chooser chooser_of(const struct take *take)
{
    struct chooser chooser = {.take = take};

    if (!take->fair || take->queue_count == 1 || take->count == 1)
        return chooser;
    chooser.places = g_array_new(false, false, sizeof(struct place));
    for (size_t i = 0; i < take->queue_count; i++) {
        if (take_is_possible(take->queues[i]))
            join_line(&chooser, take->queues[i]);
    }
    g_array_sort(chooser.places, compare_places);
    return chooser;
}

static struct queue *choose_next(struct chooser *chooser)
{
    const struct take *take = chooser->take;

    if (take->fair && !chooser->places)
        return choose_queue(take);
    while (chooser->places && chooser->next < chooser->places->len) {
        struct place place = g_array_index(chooser->places, struct place, chooser->next++);

        if (place.served == place.queue->served && take_is_possible(place.queue))
            return place.queue;
    }
    for (; !chooser->places && chooser->next < take->queue_count; chooser->next++) {
        if (take_is_possible(take->queues[chooser->next]))
            return take->queues[chooser->next];
    }
    return NULL;
}

size_t take_jobs(const struct take *take, size_t most_bytes, deliver_fn *deliver, void *context)
{
    struct chooser chooser = chooser_of(take);
    size_t taken = 0;
    size_t bytes = 0;

    for (struct queue *queue; taken < take->count && (queue = choose_next(&chooser));) {
        struct job *job = take_next_job(queue);
        bool alone = job->has_extra && job->extra->lapsed;

        bytes += DELIVERY_BYTES + queue->name.size + job->id_bytes + job->payload_bytes;
        if (taken > 0 && (alone || bytes > most_bytes || !core_can_log(queue->core)))
            break;
        note_delivery(queue);
        if (queue->groups)
            turns_note_delivery(job);
        run_deliver(job, &take->lease, deliver, context);
        if (queue_has_cold_payloads(queue))
            read_ahead_note_take(queue, take_next_job(queue));
        if (chooser.places)
            join_line(&chooser, queue);
        taken++;
        if (alone)
            break;
    }
    g_clear_pointer(&chooser.places, g_array_unref);
    return taken;
}
