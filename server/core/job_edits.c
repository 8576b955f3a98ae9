#include "core/job_edits.h"

#include "core/run_lifecycle.h"

enum enqueue_plan edit_plan(const struct job_spec *old, const struct job_spec *spec, bool replace)
{
    if (old && !replace)
        return old->status.state == JOB_DEAD ? ENQUEUE_DEAD : ENQUEUE_EXISTS;
    if (!old || state_has_ended(old->status.state))
        return ENQUEUE_ADD;
    if (spec->schedule && old->schedule && schedule_same_rhythm(spec->schedule, old->schedule) &&
        spec->options.values[OPTION_SPREAD] == old->options.values[OPTION_SPREAD])
        return ENQUEUE_REDECLARE;
    return ENQUEUE_REDEFINE;
}

static void start_after(struct job_spec *spec, const struct job_spec *old, struct now now)
{
    struct status *status = &spec->status;
    struct wall last_slot = schedule_last_slot(old, now);

    if (last_slot.us != NEVER_US)
        last_slot.us += spec->schedule->offset_us - old->schedule->offset_us;

    /* Without slots, only an AT can name a run that has been delivered. */
    if (last_slot.us != NEVER_US &&
        (schedule_has_slots(spec->schedule) || spec->schedule->at.us != NEVER_US)) {
        /* A slot is named by its millisecond. */
        status->due = (struct instant){MILLISECONDS(floor_ms(last_slot.us)) + 999, WALL};
        *status = status_due_at(schedule_next_slot(spec->schedule, status, now));
    }
    status->tally.last_slot = last_slot;
}

static void start_as_done(struct job_spec *spec, struct now now)
{
    spec->status.state = JOB_DONE;
    spec->status.timer = instant_of(now.elapsed);
    if (spec->status.due.us == NEVER_US)
        spec->status.due = spec->status.timer;
}

bool edit_plan_start(const struct job_spec *old, struct job_spec *spec, enum enqueue_plan plan,
                     struct now now)
{
    const struct schedule *schedule = spec->schedule;
    struct status *status = &spec->status;
    bool over = schedule_is_over(schedule, now);
    bool changes = plan == ENQUEUE_REDEFINE && old->schedule;

    if (plan == ENQUEUE_REDECLARE)
        return status_is_paused(&old->status) || schedule_allows(schedule, old->status.due, now);
    if (!over && !schedule_allows(schedule, status->due, now))
        return false;
    if (changes)
        start_after(spec, old, now);
    if ((over && !schedule->catchup) || !schedule_allows(schedule, status->due, now))
        start_as_done(spec, now);

    /* A run that is due at once stands in for the old one. */
    status->tally.missed = changes && old->status.state == JOB_READY &&
                           !status_was_delivered(&old->status) &&
                           (status->state == JOB_DONE || !instant_has_come(status->due, now));
    return true;
}

static uint64_t free_serial(struct queue *queue)
{
    uint64_t serial;

    do
        serial = core_next_serial(queue->core);
    while (queue->serial_like_ids > 0 && queue_find_by_serial(queue, serial));
    return serial;
}

struct job_spec edit_redeclared(struct job_spec spec, const struct job_spec *declared)
{
    spec.payload = declared->payload;
    spec.options = declared->options;
    spec.schedule = declared->schedule;
    spec.notes.moves_to = NO_BYTES;
    if (!status_is_open(&spec.status))
        spec.group = declared->group;
    else if (!bytes_equal(spec.group, declared->group))
        spec.notes.moves_to = declared->group.data ? declared->group : bytes_of("");
    return spec;
}

static void redeclare(struct queue *queue, struct job *old, const struct job_spec *declared)
{
    struct job_spec spec = edit_redeclared(job_spec(old), declared);
    struct now now = queue->core->now;

    spec.status = run_merged_status(old, now);

    struct job *job = change_job(queue, old, &spec);

    /* A new TIMES may leave no room for a run that has not begun. */
    if (state_is_waiting(job->state) && spec.status.attempt == 0 &&
        !schedule_has_runs(spec.schedule, &spec.status.tally, 1))
        run_end_job(job, &spec.status, JOB_DONE, now, NO_NOTES);
}

/* When the first ENQUEUE was since the job was last delivered or ended. */
static struct instant first_enqueued(const struct job_spec *old, struct now now)
{
    struct instant first = instant_of(now.elapsed);

    if (old && old->status.marks.first_enqueued.us != NEVER_US)
        return old->status.marks.first_enqueued;

    /* A job with MAXWAIT and no such mark has been delivered. For others it is a guess. */
    if (old && old->options.values[OPTION_MAXWAIT] == UNSET && !old->schedule &&
        state_is_waiting(old->status.state) && !status_is_open(&old->status) &&
        !old->notes.error.data && old->status.lapses == 0)
        first.us -= MILLISECONDS(MAX(floor_ms(now.wall.us) - old->created_ms, 0));
    return first;
}

void edit_plan_wait(const struct job_spec *old, struct job_spec *spec, struct now now)
{
    struct status *status = &spec->status;

    status->marks.first_enqueued = first_enqueued(old, now);
    status->due.us = status->timer.us =
        MIN(status->due.us, status->marks.first_enqueued.us + spec->options.values[OPTION_MAXWAIT]);
}

/* Gives the job its serial and, now that its id is known, what SPREAD adds for one that is made. */
static void name_job(struct queue *queue, struct job_spec *spec)
{
    int64_t spread_us = spec->options.values[OPTION_SPREAD];
    struct token token;

    spec->serial = free_serial(queue);
    if (spec->id.size == 0 && spread_us != UNSET)
        spec->status.timer.us = spec->status.due.us +=
            schedule_spread_offset_us(queue->name, token_for_id(spec->serial, &token), spread_us);
}

void edit_enqueue(struct queue *queue, struct job *old, struct job_spec *spec,
                  enum enqueue_plan plan)
{
    if (plan == ENQUEUE_REDECLARE) {
        redeclare(queue, old, spec);
        return;
    }
    name_job(queue, spec);
    if (plan == ENQUEUE_REDEFINE || state_has_ended(spec->status.state))
        status_resume(&spec->status); /* PAUSED counts only for a job that is created */
    if (old && old->state == JOB_LEASED) {
        change_replacement(old, spec);
    } else {
        if (old && job_marks(old)) {
            struct status status = job_status(old);

            status_inherit(&spec->status, &status);
        }
        change_job(queue, old, spec);
    }
    queue_add_total(queue, TOTAL_ENQUEUED, 1);
}

void edit_move_run(struct job *job, struct status *status, struct instant due)
{
    const struct schedule *schedule = job_schedule(job);
    struct now now = job_queue(job)->core->now;
    int64_t passed = schedule ? -schedule_slots_passed(schedule, status, now) : 0;

    status_set_due(status, due);

    /* Moving the run back again gives back the slots that it had passed over. */
    passed += schedule ? schedule_slots_passed(schedule, status, now) : 0;
    status->tally.missed = MAX(status->tally.missed + passed, 0);
    queue_add_total(job_queue(job), TOTAL_MISSED, MAX(passed, 0));
    change_status(job, status, NO_NOTES);
}

bool edit_reschedule(struct job *job, struct instant due)
{
    if (!job || !state_is_waiting(job->state))
        return false;

    struct status status = run_merged_status(job, job_queue(job)->core->now);

    edit_move_run(job, &status, due);
    return true;
}

bool edit_retry(struct job *job)
{
    if (!job || job->state != JOB_DEAD)
        return false;

    struct status status = job_status(job);

    status_retry(&status, instant_of(job_queue(job)->core->now.elapsed));
    status.kept_open &= queue_setting(job_queue(job), QUEUE_ORDERED) == ORDER_STRICT;
    change_status(job, &status, NO_NOTES);
    return true;
}

int64_t edit_sweep(struct queue *queue, enum sweep_kind kind, unsigned states, struct bytes group)
{
    int64_t count = queue_count_of(queue, group, states);

    if (count > 0 || (queue && kind == SWEEP_DELETE))
        change_sweep(queue, kind, states, group);
    return count;
}
