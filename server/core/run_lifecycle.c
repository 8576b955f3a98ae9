#include "core/run_lifecycle.h"

#include "base/duration.h"
#include "core/history_keeping.h"
#include "core/state_heaps.h"

#define BACKOFF_CAP_US HOURS(1)

enum outcome {
    RUN_ACKED,
    RUN_FAILED,
    RUN_MISSED
};

static struct core *core_of(const struct job *job)
{
    return job_queue(job)->core;
}

struct now run_time_at(const struct queue *queue, struct instant instant)
{
    const struct core *core = queue->core;
    int64_t earliest_us =
        MAX(queue->current_at.us, instant.clock == WALL ? core->stepped_at.us : 0);
    int64_t elapsed_us =
        MIN(MAX(instant_on(instant, ELAPSED, core->now), earliest_us), core->now.elapsed.us);

    return (struct now){{elapsed_us}, {core->now.wall.us - (core->now.elapsed.us - elapsed_us)}};
}

void run_end_job(struct job *job, struct status *status, enum job_state state, struct now at,
                 struct notes notes)
{
    if (state != JOB_DEAD && job_option(job, OPTION_KEEP) == 0 && !job_watchers(job) &&
        !job_is_child(job)) {
        change_remove(job);
        return;
    }
    status_end(status, state, at.elapsed, job_queue(job)->settings);
    if (state != JOB_DEAD || job_schedule(job))
        status->lease.receipt = 0;
    change_status(job, status, notes);
}

static void count_run(struct job *job, struct tally *tally, enum outcome outcome, struct now at)
{
    if (outcome == RUN_ACKED) {
        tally->runs++;
        tally->last_success = at.wall;
    } else if (outcome == RUN_FAILED) {
        tally->failures++;
        tally->last_failure = at.wall;
    } else {
        tally->missed++;
        queue_add_total(job_queue(job), TOTAL_MISSED, tally->missed - job_more(job)->tally.missed);
    }
}

/* The state of a periodic job once the tally counts its run, if the next would be due then. */
static enum job_state state_after_run(const struct schedule *schedule, const struct tally *tally,
                                      enum outcome outcome, struct instant next, struct now now)
{
    if (outcome == RUN_FAILED && schedule->stoponfail)
        return JOB_DEAD;
    return schedule_has_runs(schedule, tally, 1) && schedule_allows(schedule, next, now)
               ? JOB_DELAYED
               : JOB_DONE;
}

/* `place` is where the next run stands among the ready jobs, if not at its due time. */
static void end_periodic_run(struct job *job, struct status *status, enum outcome outcome,
                             struct now at, struct notes notes, const struct instant *place)
{
    const struct schedule *schedule = job_schedule(job);
    struct now now = core_of(job)->now;
    struct instant next = schedule_next_due(schedule, status, at, now);
    bool was_extra = status_is_extra_run(status);

    count_run(job, &status->tally, outcome, at);
    status->tally.extra_runs -= was_extra && outcome == RUN_MISSED && status->tally.extra_runs > 0;

    enum job_state state = state_after_run(schedule, &status->tally, outcome, next, now);

    if (state_has_ended(state)) {
        run_end_job(job, status, state, at, notes);
    } else {
        status_begin_run(status, next);
        if (!was_extra)
            status->tally.slot = next;
        notes.drops_progress = job_notes(job).progress.data != NULL;
        status->timer = place ? *place : next;
        change_status(job, status, notes);
    }
}

static void end_run(struct job *job, struct status *status, enum outcome outcome, struct now at,
                    struct notes notes)
{
    static const enum job_state states[] = {
        [RUN_ACKED] = JOB_DONE, [RUN_FAILED] = JOB_DEAD, [RUN_MISSED] = JOB_EXPIRED};

    if (job_replacement(job))
        change_takeover(job);
    else if (job_schedule(job))
        end_periodic_run(job, status, outcome, at, notes, NULL);
    else
        run_end_job(job, status, states[outcome], at, notes);
}

static void get_merged_status(struct job *job, struct now now, struct status *status)
{
    job_get_status(job, status);
    if (!job_schedule(job))
        return;
    schedule_merge(job_schedule(job), status, now);
    queue_add_total(job_queue(job), TOTAL_MISSED,
                    status->tally.missed - job_more(job)->tally.missed);
}

struct status run_merged_status(struct job *job, struct now now)
{
    struct status status;

    get_merged_status(job, now, &status);
    return status;
}

static void grant_lease(struct job *job, struct status *status, int64_t length_us, char *worker,
                        struct bytes progress)
{
    struct core *core = core_of(job);

    status->state = JOB_LEASED;
    status->timer = instant_after(instant_of(core->now.elapsed), length_us);
    status->backoff = status->marks.awaited_children = false;
    change_status(job, status, (struct notes){.progress = progress});
    job_lease(job)->batch = core->batch;
    if (worker) {
        g_clear_pointer(&job_lease(job)->worker, g_ref_string_release);
        job_lease(job)->worker = g_ref_string_acquire(worker);
    }
}

static void acknowledge(struct job *job, struct status *status, struct bytes result,
                        const char *worker)
{
    struct now now = core_of(job)->now;

    queue_add_total(job_queue(job), TOTAL_ACKED, 1);
    if (job_schedule(job) || job_replacement(job) || job_option(job, OPTION_KEEP) > 0 ||
        job_is_child(job))
        history_note_ending(job, status, (struct ending){OUTCOME_DONE, now.wall, worker, result});
    end_run(job, status, RUN_ACKED, now,
            (struct notes){.result = result,
                           .drops_result = !result.data,
                           .drops_progress = job_notes(job).progress.data != NULL});
}

/* A run that was moved to later is still that of its slot. */
static int64_t slot_of_run_us(const struct schedule *schedule, const struct status *status,
                              struct now now)
{
    int64_t due_us = instant_on(status->due, WALL, now);

    if (!schedule_has_slots(schedule) || status->tally.slot.us == NEVER_US)
        return due_us;
    return MIN(due_us, instant_on(status->tally.slot, WALL, now));
}

void run_deliver(struct job *job, const struct lease_request *request, deliver_fn *deliver,
                 void *context)
{
    struct queue *queue = job_queue(job);
    struct core *core = queue->core;
    const struct schedule *schedule = job_schedule(job);
    struct status status;

    get_merged_status(job, core->now, &status);

    int64_t length_us =
        request->lease_us != UNSET ? request->lease_us : job_option(job, OPTION_LEASE);
    bool is_planned_run = schedule && !status_is_extra_run(&status);
    struct token token;

    if (is_planned_run && !status_was_delivered(&status))
        status.tally.last_slot.us = slot_of_run_us(schedule, &status, core->now);
    status.attempt += status.attempt < UINT32_MAX;
    status.shown_due = status_shown_due(&status, core->now);
    status.lapsed = status.kept_open = false;
    status.lease = (struct lease){
        request->noack ? 0 : MAX(random_next(&core->random), 1), core->now, length_us,
        instant_on(status.timer, status.due.clock, core->now) - status.due.us};
    status.marks.first_enqueued.us = NEVER_US;
    if (is_planned_run && schedule_has_slots(schedule))
        status.tally.slot = schedule_next_slot(schedule, &status, core->now);
    deliver(context, &(struct delivery){queue->name, job_id(job, &token), job, status.lease.receipt,
                                        status.attempt, floor_ms(status.shown_due.us),
                                        job_waited_us(job, status.timer, core->now)});
    queue_add_total(queue, TOTAL_DELIVERED, 1);
    if (request->noack)
        acknowledge(job, &status, NO_BYTES, request->worker);
    else
        grant_lease(job, &status, length_us, request->worker, NO_BYTES);
}

/* The status that an answer starts from: a late one undoes the lapse. */
static void get_answered_status(const struct job *job, struct status *status)
{
    job_get_status(job, status);
    status->lapses -= status->lapsed && status->lapses > 0;
    status->lapsed = false;
}

void run_ack(struct job *job, struct bytes result)
{
    struct status status;

    get_answered_status(job, &status);
    acknowledge(job, &status, result, job_lease(job)->worker);
}

static int64_t backoff_us(const struct job *job, uint32_t failed_attempts)
{
    int64_t wait_us = job_option(job, OPTION_BACKOFF);
    int64_t cap_us = MAX(wait_us, BACKOFF_CAP_US);
    struct bytes list = job_backoff_steps(job);
    int64_t steps_us[STEPS_MAX];
    struct failure damage;
    size_t steps = list.data ? duration_parse_steps(list, steps_us, &damage) : 0;

    for (uint32_t i = 1; i < failed_attempts && wait_us > 0 && wait_us < cap_us; i++)
        wait_us *= 2;
    wait_us = steps > 0 ? steps_us[CLAMP(failed_attempts, 1, steps) - 1] : MIN(wait_us, cap_us);
    return wait_us +
           MILLISECONDS(random_below(&core_of(job)->random, (uint64_t)wait_us / 10000 + 1));
}

static bool has_come(struct instant instant, struct now at)
{
    return instant.us <= now_on(at, instant.clock);
}

/* Whether MAXLATE or the next slot has ended the retries of a run with a failed attempt. */
static bool is_too_late(const struct job *job, const struct status *status, struct now at)
{
    return has_come(job_late_at(job, status), at) ||
           has_come(schedule_gives_way_at(job_schedule(job), status, core_of(job)->now), at);
}

static bool is_last_attempt(const struct job *job, const struct status *status,
                            const struct nack *nack, int64_t attempts, struct now at)
{
    return nack->dead || (attempts != UNLIMITED && status->attempt >= attempts) ||
           is_too_late(job, status, at);
}

static void wait_until(struct job *job, struct status *status, struct instant instant,
                       struct notes notes)
{
    if (job_replacement(job)) {
        change_takeover(job);
        return;
    }
    status->state = JOB_DELAYED;
    status->timer = instant;
    change_status(job, status, notes);
}

static void fail_attempt(struct job *job, struct status *status, const struct nack *nack,
                         struct now at)
{
    struct notes notes = {.error = nack->error};

    if (is_last_attempt(job, status, nack, job_option(job, OPTION_ATTEMPTS), at)) {
        end_run(job, status, RUN_FAILED, at, notes);
        return;
    }

    int64_t wait_us = nack->delay_us != UNSET ? nack->delay_us : backoff_us(job, status->attempt);

    status->backoff = true;
    wait_until(job, status, instant_after(instant_of(at.elapsed), wait_us), notes);
}

static void pause_group(const struct job *job, int64_t duration_us)
{
    struct queue *queue = job_queue(job);
    struct bytes name = job->has_group ? job_group_name(job) : bytes_of("");
    struct queue_settings settings = *queue_settings_of(queue, name);

    settings_pause(&settings, queue->core->now.elapsed.us + duration_us);
    change_group(queue, name, &settings);
}

static struct instant snooze_end(const struct status *status, const struct nack *nack,
                                 struct now now)
{
    struct instant old_place = instant_after(status->due, status->lease.ready_after_us);

    if (nack->release && instant_has_come(old_place, now))
        return old_place;
    return instant_after(instant_of(now.elapsed), MAX(nack->delay_us, 0));
}

bool run_nack(struct job *job, const struct nack *nack)
{
    if (job->state == JOB_DEAD)
        return false;

    struct status status;
    struct now now = core_of(job)->now;
    enum history_outcome outcome = nack->release  ? OUTCOME_RELEASED
                                   : nack->snooze ? OUTCOME_SNOOZED
                                                  : OUTCOME_FAILED;

    get_answered_status(job, &status);
    history_note_ending(job, &status,
                        (struct ending){outcome, now.wall, job_lease(job)->worker, nack->error});
    if (nack->pauses_group && nack->delay_us > 0)
        pause_group(job, nack->delay_us);
    status.lease.receipt = 0;
    if (nack->error.data)
        status.lapses = 0;
    if (nack->snooze) {
        status.attempt -= status.attempt > 0;
        status.backoff = false;
        wait_until(job, &status, snooze_end(&status, nack, now),
                   (struct notes){.error = nack->error});
    } else {
        queue_add_total(job_queue(job), TOTAL_FAILED, job->state == JOB_LEASED);
        fail_attempt(job, &status, nack, now);
    }
    return true;
}

struct job_spec run_foresee(const struct job *job, struct job_spec spec, const struct nack *nack,
                            const struct queue_settings *settings)
{
    struct status *status = &spec.status;
    struct now now = core_of(job)->now;
    int64_t attempts = spec.options.values[OPTION_ATTEMPTS];
    enum job_state state = nack ? JOB_DEAD : JOB_DONE;
    struct instant next = status->due;

    if (attempts == UNSET)
        attempts = queue_settings_option(settings, OPTION_ATTEMPTS);
    if (nack && (nack->snooze || !is_last_attempt(job, status, nack, attempts, now))) {
        status->state = JOB_DELAYED;
        status->attempt -= nack->snooze && status->attempt > 0;
        status->timer = instant_of(now.elapsed);
        return spec;
    }
    if (spec.schedule) {
        next = schedule_next_due(spec.schedule, status, now, now);
        status->tally.runs++;
        state = state_after_run(spec.schedule, &status->tally, nack ? RUN_FAILED : RUN_ACKED, next,
                                now);
    }
    if (state == JOB_DELAYED)
        status_begin_run(status, next);
    status_end(status, state, now.elapsed, settings);
    if (spec.notes.moves_to.data && !status_is_open(status)) {
        spec.group = spec.notes.moves_to;
        spec.notes.moves_to = NO_BYTES;
    }
    return spec;
}

bool run_may_extend(const struct job *job)
{
    const struct queue *queue = job_queue(job);

    if (job->state == JOB_LEASED || job->state == JOB_DEAD)
        return job->state == JOB_LEASED;
    return !queue_is_ordered(queue) ||
           queue_group_count(queue, queue_group_of(queue, job), JOB_LEASED) == 0;
}

bool run_extend(struct job *job, int64_t length_us, struct bytes progress)
{
    if (!run_may_extend(job))
        return false;

    struct status status;

    get_answered_status(job, &status);
    history_forget_lapse(job, &status);
    grant_lease(job, &status, length_us != UNSET ? length_us : status.lease.length_us, NULL,
                progress);
    return true;
}

void run_lapse(struct job *job, struct now at)
{
    struct status status = job_status(job);

    history_note_ending(job, &status,
                        (struct ending){OUTCOME_LAPSED, at.wall, job_lease(job)->worker, NO_BYTES});
    status.lapsed = true;
    status.lapses += status.lapses < UINT16_MAX;
    queue_add_total(job_queue(job), TOTAL_FAILED, 1);
    fail_attempt(job, &status, &(struct nack){.delay_us = UNSET}, at);
}

/* Whether the next slot comes before MAXLATE drops this run, so that the two merge. */
static bool merges_in_time(const struct job *job, const struct status *status)
{
    const struct schedule *schedule = job_schedule(job);
    struct now now = core_of(job)->now;

    return schedule_has_slots(schedule) && !schedule->catchup && status->state == JOB_READY &&
           schedule_next_slot(schedule, status, now).us <
               instant_on(job_late_at(job, status), status->tally.slot.clock, now);
}

/* Drops an untried run of a periodic job, and at one stroke all that would follow it by now. */
static void miss_runs(struct job *job, struct status *status, struct now at)
{
    const struct schedule *schedule = job_schedule(job);
    struct now now = core_of(job)->now;
    struct instant late_at = job_late_at(job, status);
    struct instant place = status->timer;

    /* Runs that merge keep the place in line of the first of them. */
    if (schedule_has_slots(schedule) && !merges_in_time(job, status))
        place = schedule_next_slot(schedule, status, now);

    /* Without slots, a run that began too late sets a new phase for those after it. */
    if (schedule_has_slots(schedule) || late_at.us == now_on(at, late_at.clock))
        schedule_skip_late_runs(schedule, status, job_option(job, OPTION_MAXLATE), now);
    end_periodic_run(job, status, RUN_MISSED, run_time_at(job_queue(job), job_late_at(job, status)),
                     NO_NOTES, merges_in_time(job, status) ? &place : NULL);
}

void run_alarm(struct job *job, struct instant alarm)
{
    struct status status = job_status(job);
    struct now at = run_time_at(job_queue(job), alarm);
    struct instant late_at = job_late_at(job, &status);

    status.lease.receipt = 0;
    if (status.attempt > 0) {
        end_run(job, &status, RUN_FAILED, at, NO_NOTES);
    } else if (!instant_equal(late_at, alarm)) {
        run_end_job(job, &status, JOB_DONE, at, NO_NOTES);
    } else if (status_is_extra_run(&status)) {
        end_run(job, &status, RUN_MISSED, at, NO_NOTES);
    } else if (job_schedule(job)) {
        miss_runs(job, &status, at);
    } else {
        queue_add_total(job_queue(job), TOTAL_EXPIRED, 1);
        end_run(job, &status, RUN_MISSED, at, NO_NOTES);
    }
}
