#include "core/job_pause.h"

#include "core/job_edits.h"
#include "core/run_lifecycle.h"

void job_pause_mark(struct status *status, const struct schedule *schedule, int64_t until_us,
                    struct now now)
{
    struct marks *marks = &status->marks;
    enum clock clock = schedule ? schedule_slot_clock(schedule) : ELAPSED;

    if (status_is_paused(status))
        until_us = MAX(until_us, marks->paused_until.us);
    else
        marks->paused_since = (struct instant){now_on(now, clock), clock};
    marks->paused_until = (struct instant){until_us, ELAPSED};
    marks->passes_pause = false;
}

void job_pause_begin(struct job *job, int64_t until_us)
{
    struct now now = job_queue(job)->core->now;
    struct status status = run_merged_status(job, now);

    job_pause_mark(&status, job_schedule(job), until_us, now);
    change_status(job, &status, NO_NOTES);
}

void job_pause_end(struct job *job)
{
    if (!job_marks(job) || job_marks(job)->paused_since.us == NEVER_US)
        return;

    struct now now = job_queue(job)->core->now;
    struct status status = run_merged_status(job, now);
    struct instant until = status.marks.paused_until;
    const struct schedule *schedule = job_schedule(job);

    status_resume(&status);
    if (schedule && state_is_waiting(status.state) && status_is_as_planned(&status) &&
        !schedule_allows(schedule, status.due, now))
        run_end_job(job, &status, JOB_DONE,
                    until.us == NEVER_US ? now : run_time_at(job_queue(job), until), NO_NOTES);
    else
        change_status(job, &status, NO_NOTES);
}

bool job_run_now(struct job *job)
{
    if (job->state != JOB_DELAYED || job_awaits_children(job))
        return false;

    /* A slot of this very instant falls in a pause that goes on. */
    struct now now = job_queue(job)->core->now;
    struct status status =
        run_merged_status(job, (struct now){{now.elapsed.us + 1}, {now.wall.us + 1}});

    status.marks.passes_pause = status_is_paused(&status);
    if (job_schedule(job) && !status_is_open(&status) && !status_is_extra_run(&status) &&
        !instant_has_come(status.due, now)) {
        status.marks.planned_due = status.due;
        status.tally.extra_runs++;
    }
    edit_move_run(job, &status, instant_of(now.elapsed));
    return true;
}
