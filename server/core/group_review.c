#include "core/group_review.h"

#include "core/change.h"
#include "core/state_heaps.h"
#include "core/turns.h"

static void add_if_open(struct table_node *node, void *found)
{
    struct job *job = CONTAINER_OF(node, struct job, link);

    if (job_is_open(job))
        g_ptr_array_add(found, job);
}

static void review_job(struct job *job)
{
    struct status status = job_status(job);

    if (job->state != JOB_DEAD || queue_setting(job_queue(job), QUEUE_ORDERED) == ORDER_STRICT) {
        state_heaps_update(job);
        return;
    }
    status.kept_open = false;
    change_status(job, &status, NO_NOTES);
}

static void review_group(struct queue *queue, struct group *group)
{
    group->references++;
    turns_review(queue, group);
    group_release(queue->groups, queue->core, group);
}

bool group_review_step(struct queue *queue)
{
    struct groups *groups = queue->groups;

    if (!groups || groups->phase == REVIEW_NONE)
        return false;

    g_autoptr(GPtrArray) found = g_ptr_array_new();

    if (groups->phase == REVIEW_JOBS) {
        groups->cursor = table_scan(&queue->jobs, groups->cursor, add_if_open, found);
        for (size_t i = 0; i < found->len; i++)
            review_job(found->pdata[i]);
    } else {
        if (groups->cursor == 0)
            review_group(queue, &groups->unnamed);
        groups->cursor = groups_scan(groups, groups->cursor, found);
        for (size_t i = 0; i < found->len; i++)
            review_group(queue, found->pdata[i]);
    }
    if (groups->cursor == 0)
        groups->phase = groups->phase == REVIEW_JOBS ? REVIEW_GROUPS : REVIEW_NONE;
    return true;
}

bool regroup_may_log(const struct queue *queue)
{
    return queue->groups && queue->groups->phase == REVIEW_JOBS &&
           queue_setting(queue, QUEUE_ORDERED) != ORDER_STRICT && queue_count(queue, JOB_DEAD) > 0;
}

void group_review_on_timer(struct queue *queue)
{
    const struct heap *timers = &queue->groups->timers;
    struct group *group = CONTAINER_OF(heap_first(timers), struct group_extra, timer)->group;
    struct queue_settings settings = *group_settings(group);

    if (settings.values[QUEUE_PAUSED_UNTIL] != heap_first_key(timers)) {
        review_group(queue, group);
        return;
    }
    settings_resume(&settings);
    change_group(queue, group_name(group), &settings);
}
