#include "core/relog.h"

#include "core/change.h"
#include "core/payloads.h"

#define COLD_BYTES MIB

enum {
    SLICE_STEPS = 512 /* each may miss the cache, and a delivery takes several turns */
};

/* It is found again by name, since another struct may have taken over the job and its record. */
struct cold_job {
    struct payload *pins[2]; /* its own and its replacement's, or NULL */
    size_t queue_bytes;
    size_t id_bytes;
    char names[];
};

struct slice {
    struct relog *relog;
    struct core *core;
    struct queue *queue;
    uint64_t before;
    size_t limit;
    size_t stuck_bytes; /* of the record that did not fit, if any */
};

void relog_begin(struct relog *relog, uint64_t before)
{
    relog_fini(relog);
    *relog = (struct relog){.before = before};
}

static void cold_job_free(void *data)
{
    struct cold_job *cold = data;

    for (size_t i = 0; i < G_N_ELEMENTS(cold->pins); i++)
        g_clear_pointer(&cold->pins[i], payload_unpin);
    g_free(cold);
}

void relog_fini(struct relog *relog)
{
    g_queue_clear_full(&relog->cold, cold_job_free);
    buffer_fini(&relog->queue);
}

/* Only the low bits of the number are kept. No log holds 2^31 batches at once, so they are enough.
 */
static bool must_move(struct slice *slice, uint32_t record_batch, size_t bytes)
{
    if ((int32_t)(record_batch - (uint32_t)slice->before) >= 0)
        return false;
    if (!slice->stuck_bytes && slice->core->records.size + bytes > slice->limit)
        slice->stuck_bytes = bytes;
    return !slice->stuck_bytes;
}

static struct payload *pin_if_apart(const struct job *job)
{
    return job && job->payload_is_apart ? payload_pin(job) : NULL;
}

static void put_off(struct relog *relog, const struct job *job)
{
    struct token token;
    struct bytes queue = job_queue(job)->name;
    struct bytes id = job_id(job, &token);
    struct cold_job *cold = g_malloc(sizeof *cold + queue.size + id.size);

    *cold = (struct cold_job){
        {pin_if_apart(job), pin_if_apart(job_replacement(job))}, queue.size, id.size};
    memcpy(cold->names, queue.data, queue.size);
    memcpy(cold->names + queue.size, id.data, id.size);
    g_queue_push_tail(&relog->cold, cold);
    relog->cold_bytes += (size_t)job_live_bytes(job) + PAYLOAD_OVERHEAD_BYTES;
}

static void relog_job(struct slice *slice, struct job *job)
{
    if (!must_move(slice, job->record_batch, (size_t)job_live_bytes(job)))
        return;
    if (job_payload(job).data && (!job_replacement(job) || job_payload(job_replacement(job)).data))
        change_relog_job(job);
    else
        put_off(slice->relog, job);
}

static void visit_job(struct table_node *node, void *slice)
{
    relog_job(slice, CONTAINER_OF(node, struct job, link));
}

/* The payload that the job still waits for, or NULL. */
static const struct payload *awaited_by(const struct cold_job *cold)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cold->pins); i++) {
        if (cold->pins[i] && cold->pins[i]->job && !cold->pins[i]->bytes)
            return cold->pins[i];
    }
    return NULL;
}

/* Cold jobs are logged many at a time, or the batches' own bytes could use up the reserve. */
static bool turns_to_cold(const struct relog *relog)
{
    return relog->cold.head && (relog->has_ended || relog->cold_bytes >= COLD_BYTES);
}

static const struct payload *awaited(const struct relog *relog)
{
    if (!turns_to_cold(relog))
        return NULL;

    const struct payload *last = awaited_by(relog->cold.tail->data);

    return last && !relog->is_logging_cold ? last : awaited_by(relog->cold.head->data);
}

bool relog_is_waiting(const struct relog *relog)
{
    return awaited(relog);
}

bool relog_is_blocked(const struct relog *relog)
{
    return awaited(relog) && awaited(relog)->is_unreadable;
}

/* False if it must wait for a sweep or for room. */
static bool log_cold_job(struct slice *slice)
{
    struct relog *relog = slice->relog;
    struct cold_job *cold = relog->cold.head->data;
    struct queue *queue = queue_find(slice->core, (struct bytes){cold->names, cold->queue_bytes});
    struct job *job =
        queue_find_job(queue, (struct bytes){cold->names + cold->queue_bytes, cold->id_bytes});

    if (job && queue->sweep)
        return false;
    if (job)
        relog_job(slice, job);
    if (slice->stuck_bytes)
        return false;
    cold_job_free(g_queue_pop_head(&relog->cold));
    relog->is_logging_cold = relog->cold.head;
    relog->cold_bytes = relog->cold.head ? relog->cold_bytes : 0;
    return true;
}

static void relog_group(struct slice *slice, struct group *group)
{
    if (group_settings(group) != &no_settings &&
        must_move(slice, group->extra->record_batch, SETTINGS_MAX_BYTES))
        change_relog_group(slice->queue, group);
}

static void visit_group(struct table_node *node, void *slice)
{
    relog_group(slice, CONTAINER_OF(node, struct group, link));
}

/* Returns the next cursor. */
static uint64_t visit_some(const struct relog *relog, struct slice *slice)
{
    struct queue *queue = slice->queue;

    if (queue->settings != &no_settings &&
        must_move(slice, queue->record_batch,
                  SETTINGS_MAX_BYTES + queue->settings->backoff_steps.size))
        change_relog_settings(queue);
    if (!relog->in_groups)
        return table_scan(&queue->jobs, relog->cursor, visit_job, slice);
    if (!queue->groups || queue->groups->configured == 0)
        return 0;
    relog_group(slice, &queue->groups->unnamed);
    return table_scan(&queue->groups->named, relog->cursor, visit_group, slice);
}

/* The queue that the pass has come to or, if that is gone, the next. */
static struct queue *current_queue(struct relog *relog, struct core *core)
{
    struct bytes name = buffer_bytes(&relog->queue);
    struct queue *queue = queue_at_or_after(core, name);

    if (queue && !bytes_equal(queue->name, name)) {
        relog->queue.size = 0;
        buffer_append(&relog->queue, queue->name.data, queue->name.size);
        relog->cursor = 0;
        relog->in_groups = false;
    }
    return queue;
}

/* False if it must wait for a sweep or for room. */
static bool walk_on(struct slice *slice)
{
    struct relog *relog = slice->relog;

    if (!slice->queue)
        slice->queue = current_queue(relog, slice->core);
    relog->has_ended = !slice->queue;
    if (relog->has_ended)
        return true;

    /* A job that a logged sweep has still to reach would come back, or stay dead. */
    if (slice->queue->sweep)
        return false;

    uint64_t next = visit_some(relog, slice);

    if (slice->stuck_bytes)
        return false;
    relog->cursor = next;
    if (next != 0)
        return true;
    relog->in_groups = !relog->in_groups && slice->queue->groups;
    if (!relog->in_groups) {
        buffer_append(&relog->queue, "", 1); /* the least name after this one */
        slice->queue = NULL;
    }
    return true;
}

enum relog_result relog_step(struct relog *relog, struct core *core, size_t enough, size_t limit)
{
    struct slice slice = {.relog = relog, .core = core, .before = relog->before, .limit = limit};

    for (size_t steps = 0; steps < SLICE_STEPS && core->records.size < enough; steps++) {
        if (relog->has_ended && !relog->cold.head)
            break;
        if (relog_is_waiting(relog) || !(turns_to_cold(relog) ? log_cold_job : walk_on)(&slice))
            break;
    }
    relog->stuck_bytes = slice.stuck_bytes;
    if (slice.stuck_bytes)
        return RELOG_STUCK;
    return relog->has_ended && !relog->cold.head ? RELOG_DONE : RELOG_MORE;
}
