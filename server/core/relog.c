#include "core/relog.h"

#include "core/change.h"

enum {
    SLICE_STEPS = 512, /* each may miss the cache, and a delivery takes several turns */
    SETTINGS_MAX_BYTES = 512
};

struct slice {
    struct core *core;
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
    }
    return queue;
}

enum relog_result relog_step(struct relog *relog, struct core *core, size_t enough, size_t limit)
{
    struct slice slice = {core, relog->before, limit, 0};
    struct queue *queue = NULL;

    for (size_t steps = 0; steps < SLICE_STEPS && core->records.size < enough; steps++) {
        if (!queue && !(queue = current_queue(relog, core)))
            return RELOG_DONE;

        /* A job that a logged sweep has still to reach would come back, or stay dead. */
        if (queue->sweep.kind)
            return RELOG_MORE;
        if (queue->configured && must_move(&slice, queue->record_batch, SETTINGS_MAX_BYTES))
            change_relog_settings(queue);

        uint64_t next = table_scan(&queue->jobs, relog->cursor, visit_job, &slice);

        relog->stuck_bytes = slice.stuck_bytes;
        if (slice.stuck_bytes)
            return RELOG_STUCK;
        relog->cursor = next;
        if (next == 0) {
            buffer_append(&relog->queue, "", 1); /* the least name after this one */
            queue = NULL;
        }
    }
    return RELOG_MORE;
}
