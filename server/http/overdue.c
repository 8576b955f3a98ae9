#include "http/overdue.h"

enum {
    MANY_RUNS = 2
};

static bool is_paused(const struct job *job, const struct status *status)
{
    const struct queue *queue = job_queue(job);

    return status_is_paused(status) || queue_setting(queue, QUEUE_PAUSED) != UNSET ||
           (queue->groups &&
            group_settings(queue_group_of(queue, job))->values[QUEUE_PAUSED] != UNSET);
}

/* For cron and for a calendar, a period lasts until the next slot. */
static int64_t period_after_us(const struct schedule *schedule, int64_t wall_us, struct now now)
{
    struct status status = status_due_at((struct instant){wall_us, WALL});

    return wall_us == NEVER_US ? NEVER_US : schedule_next_slot(schedule, &status, now).us;
}

/* Since its last success: 0, 1 or MANY_RUNS. The last also stands for a number that is not known.
 */
static int64_t runs_in_vain(const struct job *job, const struct tally *tally)
{
    int64_t dropped = job_option(job, OPTION_MAXLATE) != UNSET ? tally->missed : 0;

    if (tally->last_success.us == NEVER_US)
        return CLAMP(tally->failures - tally->extra_runs + dropped, 0, MANY_RUNS);
    if (tally->last_failure.us != NEVER_US && tally->last_failure.us >= tally->last_success.us)
        return MANY_RUNS;
    return dropped > 0 ? MANY_RUNS : 0;
}

/* When the planned run was first due. Slots that merge move its due time, but not its place. */
static int64_t first_due_us(const struct status *status, struct now now)
{
    int64_t due_us = instant_on(status->due, WALL, now);

    if (status_is_extra_run(status))
        return instant_on(status->marks.planned_due, WALL, now);
    if (status_was_delivered(status))
        return due_us + MIN(status->lease.ready_after_us, 0);
    return MIN(due_us, instant_on(status->timer, WALL, now));
}

/*
 * Two periods may pass with no run, before a late start, in a pause or after RESCHEDULE. So it is
 * also not overdue before its second run since the last success is due, as far as that is known.
 */
int64_t overdue_us(const struct job *job)
{
    struct job_spec spec = job_spec(job);
    const struct schedule *schedule = spec.schedule;
    const struct tally *tally = &spec.status.tally;
    struct now now = job_queue(job)->core->now;

    if (job->state >= JOB_DONE || is_paused(job, &spec.status) || schedule_lacks_zone(schedule))
        return 0;

    int64_t runs = runs_in_vain(job, tally);
    int64_t due_us = first_due_us(&spec.status, now);

    /* Most end here, which spares them the search for slots. */
    if (runs < MANY_RUNS && due_us >= now.wall.us)
        return 0;

    int64_t since_us =
        tally->last_success.us != NEVER_US ? tally->last_success.us : MILLISECONDS(spec.created_ms);
    int64_t end_us = period_after_us(schedule, period_after_us(schedule, since_us, now), now);

    if (end_us < now.wall.us && runs < MANY_RUNS) {
        int64_t second_us = runs == 1 ? due_us : period_after_us(schedule, due_us, now);

        end_us = MAX(end_us, second_us);
    }
    return end_us < now.wall.us ? now.wall.us - end_us : 0;
}
