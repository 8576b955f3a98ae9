#include "http/health.h"

#include "core/oldest_ready.h"
#include "core/take.h"
#include "core/turns.h"
#include "core/view.h"

#define LAGGING_US SECONDS(5)

int64_t health_lag_us(const struct queue *queue)
{
    const struct job *next = view_next_ready(queue, NO_BYTES);

    if (!next || queue_setting(queue, QUEUE_PAUSED) != UNSET)
        return 0;
    if (queue->groups && turns_hold(queue, queue_group_of(queue, next), next) == HOLD_GROUP_PAUSED)
        return 0;
    return view_waited_us(next);
}

/* Whether a worker that came now would get a job. */
static bool has_job_to_give(const struct queue *queue)
{
    bool has_turn =
        queue->groups ? queue->groups->turns.count > 0 : queue_count(queue, JOB_READY) > 0;

    return has_turn && take_hold(queue) == HOLD_NONE;
}

bool health_is_unattended(const struct queue *queue)
{
    return has_job_to_give(queue) && queue_count(queue, JOB_LEASED) == 0 &&
           queue->waiters.length == 0;
}

/* For a queue with ready jobs and no pause. A drain holds them too, but is not its own limit. */
static bool is_limited(const struct queue *queue)
{
    return !has_job_to_give(queue) && !queue->core->draining;
}

int64_t health_severity(const struct queue *queue, enum health health)
{
    bool paused = queue_setting(queue, QUEUE_PAUSED) != UNSET;

    if (health == HEALTH_LAGGING || health == HEALTH_LIMITED) {
        bool is_kind = !paused && is_limited(queue) == (health == HEALTH_LIMITED);
        int64_t oldest_us = is_kind ? oldest_unpaused_us(queue) : 0;

        return oldest_us >= LAGGING_US ? oldest_us : 0;
    }
    if (health == HEALTH_DEAD)
        return queue_count(queue, JOB_DEAD);
    if (health == HEALTH_FAILING)
        return queue->failing.length;
    return health == HEALTH_PAUSED && paused ? 1 + queue_count(queue, JOB_READY) : 0;
}

enum health health_of(const struct queue *queue)
{
    enum health health = 0;

    while (health < HEALTH_WELL && health_severity(queue, health) == 0)
        health++;
    return health;
}

struct rank health_rank(const struct queue *queue, enum health health)
{
    return (struct rank){health, health_severity(queue, health), queue->name};
}
