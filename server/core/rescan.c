/*
 * Each heap is searched from the back. Removing a job brings another to its index, which is then
 * looked at too, and leaves only jobs that were looked at behind it.
 *
 * The rest of every subheap is searched first, which changes none of the queue's heaps of ready
 * jobs. So a job that later takes the place of its subheap's first is known to be due.
 */
#include "core/rescan.h"

#include "core/state_heaps.h"

/* The queue's heaps of ready jobs on one clock, as if they were one. */
static uint32_t ready_count(const struct queue *queue, enum clock clock)
{
    return queue->heaps[JOB_READY][clock].count +
           (queue->groups ? queue->groups->heaps[JOB_READY][clock].count : 0);
}

static struct job *ready_at(const struct queue *queue, enum clock clock, size_t index)
{
    const struct heap *own = &queue->heaps[JOB_READY][clock];

    if (index < own->count)
        return job_of(own->entries[index].node);
    g_assert(queue->groups && index < ready_count(queue, clock));
    return job_of(queue->groups->heaps[JOB_READY][clock].entries[index - own->count].node);
}

/* False if the job is due, and stays. */
static bool delay_if_early(struct job *job, struct rescan *rescan)
{
    uint32_t cursor = rescan->cursor;

    if (job->timer_us <= rescan->target_us)
        return false;
    state_heaps_update(job);
    rescan->cursor = cursor; /* this change is no reason to start again */
    return true;
}

/* False once all the subheaps have been searched. */
static bool step_in_subheaps(struct queue *queue, enum clock clock)
{
    struct groups *groups = queue->groups;
    struct subheap_cursor *cursor = &groups->rescans[clock];
    const struct heap *firsts = &groups->heaps[JOB_READY][clock];

    cursor->subheaps = MIN(cursor->subheaps, firsts->count);
    if (cursor->subheaps == 0)
        return false;

    const struct job *first = job_of(firsts->entries[cursor->subheaps - 1].node);
    const struct heap *rest = &subheap_find(job_group(first)->subheaps, JOB_READY, clock)->rest;

    cursor->jobs = MIN(cursor->jobs, rest->count);
    if (cursor->jobs == 0)
        *cursor = (struct subheap_cursor){cursor->subheaps - 1, UINT32_MAX};
    else if (!delay_if_early(job_of(rest->entries[cursor->jobs - 1].node), &queue->rescans[clock]))
        cursor->jobs--;
    return true;
}

static void start(struct queue *queue, enum clock clock)
{
    queue->rescans[clock].cursor = ready_count(queue, clock);
    if (queue->groups)
        queue->groups->rescans[clock] = (struct subheap_cursor){UINT32_MAX, UINT32_MAX};
}

bool rescan_step(struct queue *queue, enum clock clock)
{
    struct rescan *rescan = &queue->rescans[clock];
    int64_t now_us = now_on(queue->core->now, clock);

    if (rescan->cursor == 0 && rescan->latest_us <= now_us)
        return false;
    if (rescan->cursor == 0 || now_us < rescan->target_us)
        start(queue, clock);
    rescan->target_us = now_us;
    if (queue->groups && step_in_subheaps(queue, clock))
        return true;
    if (rescan->cursor > 0 && !delay_if_early(ready_at(queue, clock, rescan->cursor - 1), rescan))
        rescan->cursor--;
    rescan->cursor = MIN(rescan->cursor, ready_count(queue, clock));
    if (rescan->cursor == 0)
        rescan->latest_us = now_us;
    return true;
}
