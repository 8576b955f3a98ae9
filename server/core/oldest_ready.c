#include "core/oldest_ready.h"

#include "core/turns.h"
#include "core/view.h"

enum {
    MOST_PAUSED_GROUPS = 100, /* that are passed over in one heap, which has one job of each */
    MOST_GROUPS = 1000
};

int64_t oldest_ready_us(const struct queue *queue)
{
    int64_t longest_us = 0;

    for (size_t part = 0; queue && part < queue_parts(queue); part++) {
        int64_t us = view_waited_us(job_of(heap_first(queue_heap(queue, JOB_READY, part))));

        longest_us = MAX(longest_us, us);
    }
    return longest_us;
}

static bool is_paused(const struct group *group)
{
    return group_settings(group)->values[QUEUE_PAUSED] != UNSET;
}

static bool is_in_paused_group(const struct job *job)
{
    return job && is_paused(queue_group_of(job_queue(job), job));
}

/* The heap's first job outside paused groups, or NULL; or a paused one, if there were too many. */
static const struct job *pass_paused_groups(const struct heap *heap)
{
    const struct job *job = job_of(heap_first(heap));
    struct heap_walk walk = {0};

    if (!is_in_paused_group(job))
        return job;
    heap_walk_add(&walk, heap);
    for (size_t passed = 0; passed < MOST_PAUSED_GROUPS && is_in_paused_group(job); passed++) {
        heap_walk_step(&walk);
        job = job_of(heap_walk_node(&walk));
    }
    heap_walk_fini(&walk);
    return job;
}

static int64_t oldest_of_some_groups_us(const struct queue *queue)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    int64_t longest_us = 0;
    uint64_t cursor = 0;

    do
        cursor = groups_scan(queue->groups, cursor, groups);
    while (cursor != 0 && groups->len < MOST_GROUPS);
    for (size_t i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        int64_t us = is_paused(group) ? 0 : view_waited_us(turns_first_ready(queue, group));

        longest_us = MAX(longest_us, us);
    }
    return longest_us;
}

int64_t oldest_unpaused_us(const struct queue *queue)
{
    if (!queue || !queue->groups)
        return oldest_ready_us(queue);

    int64_t longest_us = view_waited_us(turns_next_job(queue));
    bool gave_up = false;

    /* The first two parts are the unnamed group's. */
    for (size_t part = is_paused(&queue->groups->unnamed) ? 2 : 0; part < queue_parts(queue);
         part++) {
        const struct job *job = pass_paused_groups(queue_heap(queue, JOB_READY, part));

        if (is_in_paused_group(job))
            gave_up = true;
        else
            longest_us = MAX(longest_us, view_waited_us(job));
    }

    int64_t by_group_us = gave_up ? oldest_of_some_groups_us(queue) : 0;

    return MAX(longest_us, by_group_us);
}
