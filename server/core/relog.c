#include "core/relog.h"

#include "core/change.h"

enum {
    SLICE_STEPS = 512 /* each may miss the cache, and a delivery takes several turns */
};

struct slice {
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

void relog_fini(struct relog *relog)
{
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

static void visit_job(struct table_node *node, void *slice)
{
    struct job *job = CONTAINER_OF(node, struct job, link);

    if (must_move(slice, job->record_batch, (size_t)job_live_bytes(job)))
        change_relog_job(job);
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
    GTreeNode *node = g_tree_lower_bound(core->queue_names, &name);
    struct queue *queue = node ? g_tree_node_value(node) : NULL;

    if (queue && !bytes_equal(queue->name, name)) {
        relog->queue.size = 0;
        buffer_append(&relog->queue, queue->name.data, queue->name.size);
        relog->cursor = 0;
        relog->in_groups = false;
    }
    return queue;
}

enum relog_result relog_step(struct relog *relog, struct core *core, size_t enough, size_t limit)
{
    struct slice slice = {.core = core, .before = relog->before, .limit = limit};

    for (size_t steps = 0; steps < SLICE_STEPS && core->records.size < enough; steps++) {
        if (!slice.queue && !(slice.queue = current_queue(relog, core)))
            return RELOG_DONE;

        /* A job that a logged sweep has still to reach would come back, or stay dead. */
        if (slice.queue->sweep)
            return RELOG_MORE;

        uint64_t next = visit_some(relog, &slice);

        relog->stuck_bytes = slice.stuck_bytes;
        if (slice.stuck_bytes)
            return RELOG_STUCK;
        relog->cursor = next;
        if (next != 0)
            continue;
        relog->in_groups = !relog->in_groups && slice.queue->groups;
        if (!relog->in_groups) {
            buffer_append(&relog->queue, "", 1); /* the least name after this one */
            slice.queue = NULL;
        }
    }
    return RELOG_MORE;
}
