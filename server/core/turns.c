#include "core/turns.h"

#include "core/job_order.h"
#include "core/waiter.h"

struct groups *turns_begin(struct queue *queue)
{
    if (!queue->groups) {
        queue->groups = groups_new(queue->core);
        turns_review(queue, &queue->groups->unnamed);
    }
    return queue->groups;
}

void turns_end_if_unused(struct queue *queue)
{
    const struct groups *groups = queue->groups;

    if (groups && groups->named.count == 0 && !groups->unnamed.extra && !groups->phase &&
        !queue_is_ordered(queue) && queue_setting(queue, QUEUE_GROUPCONCURRENCY) == UNSET &&
        queue_setting(queue, QUEUE_GROUPRATE) == UNSET)
        groups_free(g_steal_pointer(&queue->groups), queue->core);
}

void turns_request_review(struct queue *queue, enum review_phase phase)
{
    struct groups *groups = turns_begin(queue);

    /* Settings mostly replay before their jobs, and then a restart need not go through those. */
    if (phase == REVIEW_JOBS ? queue->jobs.count == 0 : groups->named.count == 0) {
        turns_review(queue, &groups->unnamed);
        return;
    }
    if (groups->phase == REVIEW_NONE || groups->phase >= phase) {
        groups->phase = phase;
        groups->cursor = 0;
    }
    queue_expect(queue, instant_of(queue->core->now.elapsed));
}

/*
 * A leased job comes first, since it holds up the rest, and then those that are ready. Those go by
 * elapsed time, as retries do, so that a step of the wall clock does not reorder them.
 */
static int64_t open_key(const struct job *job)
{
    if (job->state == JOB_READY)
        return job_ready_key(job, instant_on(job_timer(job), ELAPSED, job_queue(job)->core->now));
    return job->state == JOB_LEASED ? INT64_MIN : INT64_MAX;
}

void turns_enter(struct job *job)
{
    struct queue *queue = job_queue(job);
    struct group *group = queue_group_of(queue, job);

    if (queue_is_ordered(queue) && job_is_open(job))
        heap_set(&group_extend(group, queue->core)->open, &job_add_more(job)->open_node,
                 open_key(job));
    turns_review(queue, group);
}

void turns_leave(struct job *job)
{
    if (job_more(job) && job_more(job)->open_node.place)
        heap_remove(&queue_group_of(job_queue(job), job)->extra->open, &job_more(job)->open_node);
}

struct job *turns_open_job(const struct group *group)
{
    struct heap_node *node = group->extra ? heap_first(&group->extra->open) : NULL;

    return node ? CONTAINER_OF(node, struct job_more, open_node)->job : NULL;
}

static struct job *first_ready_on(const struct queue *queue, const struct group *group,
                                  enum clock clock)
{
    if (!group->name_bytes)
        return job_of(heap_first(&queue->heaps[JOB_READY][clock]));

    const struct subheap *subheap = subheap_find(group->subheaps, JOB_READY, clock);

    return subheap ? subheap->first : NULL;
}

struct job *turns_first_ready(const struct queue *queue, const struct group *group)
{
    struct job *open = turns_open_job(group);

    if (open && open->state == JOB_READY)
        return open;
    return job_earlier(first_ready_on(queue, group, ELAPSED), first_ready_on(queue, group, WALL));
}

static int64_t limit_of(const struct queue *queue, const struct group *group,
                        enum queue_setting limit)
{
    return group_limit(group_settings(group), queue->settings, limit);
}

enum hold turns_hold(const struct queue *queue, const struct group *group, const struct job *job)
{
    const struct job *open = turns_open_job(group);
    int64_t concurrency = limit_of(queue, group, QUEUE_CONCURRENCY);

    if (group_settings(group)->values[QUEUE_PAUSED] != UNSET)
        return HOLD_GROUP_PAUSED;
    if (open && (open->state == JOB_LEASED || !job_is_open(job)))
        return HOLD_ORDER;
    if (concurrency != UNSET && queue_group_count(queue, group, JOB_LEASED) >= concurrency)
        return HOLD_GROUP_CONCURRENCY;
    return group->extra && rate_window_is_full(&group->extra->deliveries,
                                               limit_of(queue, group, QUEUE_RATE))
               ? HOLD_GROUP_RATE
               : HOLD_NONE;
}

/* When the rate next allows a delivery or, if it does already, when it can forget them all. */
static int64_t review_rate(struct rate_window *deliveries, int64_t rate, struct elapsed now)
{
    if (rate != UNSET)
        rate_window_forget(deliveries, (struct elapsed){now.us - rate_span_us(rate)});
    if (rate == UNSET || deliveries->count == 0) {
        rate_window_fini(deliveries);
        return NEVER_US;
    }
    return rate_window_latest(deliveries,
                              rate_window_is_full(deliveries, rate) ? (size_t)rate_count(rate) : 1)
               .us +
           rate_span_us(rate);
}

static void review_extra(struct queue *queue, struct group *group)
{
    struct group_extra *extra = group->extra;
    int64_t paused_until_us = extra->settings->values[QUEUE_PAUSED_UNTIL];
    int64_t timer_us = review_rate(&extra->deliveries, limit_of(queue, group, QUEUE_RATE),
                                   queue->core->now.elapsed);

    if (paused_until_us != UNSET)
        timer_us = MIN(timer_us, paused_until_us);
    if (timer_us == NEVER_US)
        heap_remove(&queue->groups->timers, &extra->timer);
    else
        heap_set(&queue->groups->timers, &extra->timer, timer_us);
    queue_expect(queue, (struct instant){timer_us, ELAPSED});
    group_trim(queue->groups, queue->core, group);
}

static void review_counts(struct groups *groups, struct group *group, bool has_ready)
{
    bool listed = group->name_bytes && (group->subheaps || group_settings(group) != &no_settings);
    const struct job *open = has_ready ? turns_open_job(group) : NULL;
    bool blocked = open && open->state == JOB_DEAD;

    groups->listed += (uint32_t)(listed - group->listed);
    groups->with_ready += (uint32_t)(has_ready - group->has_ready);
    groups->blocked += (uint32_t)(blocked - group->blocked);
    group->listed = listed;
    group->has_ready = has_ready;
    group->blocked = blocked;
}

void turns_review(struct queue *queue, struct group *group)
{
    struct groups *groups = queue->groups;

    if (group->extra)
        review_extra(queue, group);

    const struct job *job = turns_first_ready(queue, group);

    review_counts(groups, group, job);
    if (!job || job_is_incomplete(job) || turns_hold(queue, group, job) != HOLD_NONE) {
        heap_remove(&groups->turns, &group->turn);
        return;
    }
    if (!group->turn.place) {
        group->turn.serial = ++queue->core->sequence;
        waiters_notify(queue);
    }
    heap_set(&groups->turns, &group->turn,
             -job_profile(job)->options.priority * ((int64_t)1 << 52) +
                 (int64_t)group->turn.serial);
}

struct job *turns_next_job(const struct queue *queue)
{
    struct heap_node *turn = heap_first(&queue->groups->turns);

    return turn ? turns_first_ready(queue, CONTAINER_OF(turn, struct group, turn)) : NULL;
}

void turns_note_delivery(struct job *job)
{
    struct queue *queue = job_queue(job);
    struct group *group = queue_group_of(queue, job);

    heap_remove(&queue->groups->turns, &group->turn);
    if (limit_of(queue, group, QUEUE_RATE) != UNSET)
        rate_window_add(&group_extend(group, queue->core)->deliveries, queue->core->now.elapsed);
}
