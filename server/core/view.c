#include "core/view.h"

#include "core/family.h"
#include "core/state_heaps.h"
#include "core/take.h"

struct job_spec view_job(const struct job *job, struct token *token)
{
    struct job_spec spec = job_spec(job);

    spec.id = job_id(job, token);
    spec.notes.error = job_error(job);
    schedule_merge(spec.schedule, &spec.status, job_queue(job)->core->now);
    return spec;
}

static enum hold hold_of(const struct job *job)
{
    const struct queue *queue = job_queue(job);
    enum hold hold = queue->groups ? turns_hold(queue, queue_group_of(queue, job), job) : HOLD_NONE;

    return MIN(hold, take_hold(queue));
}

static const char *why_held(const struct job *job)
{
    struct status status = job_status(job);

    if (status_is_held_by_pause(&status))
        return "job-paused";
    return job_has_failed_child(job) ? "child-failed" : "children";
}

const char *view_why(const struct job *job)
{
    static const char *const holds[] = {[HOLD_PAUSED] = "paused",
                                        [HOLD_GROUP_PAUSED] = "group-paused",
                                        [HOLD_ORDER] = "order",
                                        [HOLD_CONCURRENCY] = "concurrency",
                                        [HOLD_RATE] = "rate",
                                        [HOLD_GROUP_CONCURRENCY] = "group-concurrency",
                                        [HOLD_GROUP_RATE] = "group-rate",
                                        [HOLD_NONE] = "no-worker"};

    if (!job || !state_is_waiting(job->state))
        return NULL;
    if (job_is_held(job))
        return why_held(job);
    if (job->lacks_zone)
        return "zone-missing";
    if (job_payload_is_unreadable(job))
        return "payload-unreadable";
    if (job->state == JOB_DELAYED)
        return job_status(job).backoff ? "backoff" : "not-due";
    return holds[hold_of(job)];
}

struct job *view_next_ready(const struct queue *queue, struct bytes group)
{
    if (!queue || (group.size > 0 && !group_find(queue->groups, group)))
        return NULL;
    if (group.data && queue->groups)
        return turns_first_ready(queue, group_find(queue->groups, group));

    struct job *job = take_next_job(queue);

    return job ? job : state_heaps_first(queue, JOB_READY);
}

int64_t view_waited_us(const struct job *job)
{
    return job ? MAX(job_waited_us(job, job_timer(job), job_queue(job)->core->now), 0) : 0;
}

int64_t view_lag_us(const struct queue *queue)
{
    return view_waited_us(view_next_ready(queue, NO_BYTES));
}
