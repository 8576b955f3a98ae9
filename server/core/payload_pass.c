#include "core/payload_pass.h"

#include "core/apply.h"
#include "core/payload_transfers.h"

enum {
    SLICE_STEPS = 512,
    MOST_MOVING = 32 /* few, as takes wait behind them */
};

void payload_pass_fini(struct payload_pass *pass)
{
    buffer_fini(&pass->queue);
}

static void gather(struct table_node *node, void *jobs)
{
    g_ptr_array_add(jobs, CONTAINER_OF(node, struct job, link));
}

/* A leased job is left as it is, for its worker is about to end it. */
static void visit(struct job *job)
{
    if (job_replacement(job) && job_replacement(job)->payload_is_apart)
        payload_move_if_sparse(job_replacement(job));
    if (job->payload_is_apart)
        payload_move_if_sparse(job);
    else if (payloads_keep_apart(job_queue(job)->core->payloads, job->payload_bytes) &&
             job->state != JOB_LEASED && !job_replacement(job))
        apply_remake(job);
}

static bool can_go_on(const struct payloads *all)
{
    return !payloads_are_behind(all) && !payloads_are_refused(all) && all->moving < MOST_MOVING;
}

/* Payloads that cannot be read keep their regions, and must not bring about pass after pass. */
static bool is_needed(const struct payload_pass *pass, const struct payloads *all)
{
    return pass->is_wanted ||
           (regions_are_wasteful(&all->regions) &&
            (all->unreadable == 0 || all->regions.used_bytes > pass->used_bytes));
}

static struct queue *current_queue(struct payload_pass *pass, const struct core *core)
{
    struct queue *queue = queue_at_or_after(core, buffer_bytes(&pass->queue));

    if (queue && !bytes_equal(queue->name, buffer_bytes(&pass->queue))) {
        pass->queue.size = 0;
        buffer_append(&pass->queue, queue->name.data, queue->name.size);
        pass->cursor = 0;
    }
    return queue;
}

static void end_pass(struct payload_pass *pass, const struct payloads *all)
{
    pass->is_under_way = false;
    pass->used_bytes = all->regions.used_bytes + all->regions.used_bytes / 8;
    pass->queue.size = 0;
}

bool payload_pass_step(struct payload_pass *pass, struct core *core)
{
    const struct payloads *all = core->payloads;

    if (!pass->is_under_way && !is_needed(pass, all))
        return false;
    if (!pass->is_under_way)
        pass->is_wanted = false;
    pass->is_under_way = true;

    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    struct queue *queue = NULL;

    for (size_t steps = 0; steps < SLICE_STEPS && can_go_on(all); steps++) {
        if (!queue && !(queue = current_queue(pass, core))) {
            if (all->moving == 0)
                end_pass(pass, all);
            return !pass->is_under_way && pass->is_wanted;
        }

        /* A job that is made anew is filed anew, which would upset these. */
        if (queue->sweep || queue->rescans[WALL].cursor > 0)
            return false;
        g_ptr_array_set_size(jobs, 0);
        pass->cursor = table_scan(&queue->jobs, pass->cursor, gather, jobs);
        for (size_t i = 0; i < jobs->len; i++)
            visit(jobs->pdata[i]);
        if (pass->cursor == 0) {
            buffer_append(&pass->queue, "", 1); /* the least name after this one */
            queue = NULL;
        }
    }
    return can_go_on(all);
}
