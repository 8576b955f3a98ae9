#include "core/state_heaps.h"

#include "core/family.h"
#include "core/job_order.h"
#include "core/read_ahead.h"
#include "core/turns.h"
#include "core/waiter.h"

static const struct instant never = {NEVER_US, ELAPSED};

static int64_t own_keep_us(const struct job *job)
{
    return job->state > JOB_DEAD ? job_profile(job)->options.values[OPTION_KEEP] : UNSET;
}

static size_t half_of(const struct job *job)
{
    return state_is_waiting(job->state) ? job->timer_clock : own_keep_us(job) != UNSET;
}

static bool blocks_group(const struct job *job)
{
    return job->state == JOB_DEAD && job->extra->kept_open;
}

/* Whether it has ended and stays, whatever KEEP and KEEPDEAD say. */
static bool must_stay(const struct job *job)
{
    return state_has_ended(job->state) && (blocks_group(job) || job_is_child(job));
}

static int64_t key_of(const struct job *job)
{
    if (job->state == JOB_READY)
        return job_ready_key(job, job->timer_us);
    return must_stay(job) ? TIME_BOUND_US : job->timer_us + MAX(own_keep_us(job), 0);
}

int64_t state_heaps_stay_us(const struct queue *queue, enum job_state state, size_t half)
{
    if (state == JOB_DEAD)
        return queue_setting(queue, QUEUE_KEEPDEAD);
    return half ? 0 : queue_option(queue, OPTION_KEEP);
}

bool job_has_stayed(const struct job_spec *job, const struct queue_settings *settings,
                    struct now now)
{
    int64_t stay_us = settings->values[QUEUE_KEEPDEAD];

    if (job->status.state != JOB_DEAD)
        stay_us = job->options.values[OPTION_KEEP] != UNSET ? job->options.values[OPTION_KEEP]
                                                            : MAX(settings->values[OPTION_KEEP], 0);
    if (job->parentage.family ||
        (job->status.kept_open && settings->values[QUEUE_ORDERED] == ORDER_STRICT))
        return false;
    return state_has_ended(job->status.state) && stay_us != UNSET &&
           job->status.timer.us + stay_us <= now.elapsed.us;
}

struct job *queue_find_kept_job(const struct queue *queue, struct bytes id)
{
    struct job *job = queue_find_job(queue, id);

    if (!job || !state_has_ended(job->state))
        return job;

    struct job_spec spec = job_spec(job);

    return job_has_stayed(&spec, queue->settings, queue->core->now) ? NULL : job;
}

struct instant job_late_at(const struct job *job, const struct status *status)
{
    int64_t maxlate_us = job_option(job, OPTION_MAXLATE);

    return maxlate_us == UNSET ? never : instant_after(status->due, maxlate_us);
}

/* A clock that is set forward can carry UNTIL past a run that was planned before it. */
static struct instant overtaken_at(const struct job *job, const struct status *status)
{
    const struct schedule *schedule = job_schedule(job);

    if (!schedule || schedule->until.us == NEVER_US || job->state != JOB_DELAYED ||
        !status_is_as_planned(status) || status_is_paused(status))
        return never;
    return (struct instant){schedule->until.us + MILLISECONDS(1), WALL};
}

/* A retry that would come after the next slot, or after MAXLATE, leaves the job to that slot. */
static struct instant chosen_timer(const struct job *job, struct now now)
{
    struct status status = job_status(job);
    struct instant timer = status.timer;
    struct instant slot = schedule_gives_way_at(job_schedule(job), &status, now);
    struct instant late_at = job_late_at(job, &status);

    if (status_is_held(&status))
        return (struct instant){HELD_US, ELAPSED};
    if (slot.us != NEVER_US && !job->lacks_zone && !instant_has_come(timer, now) &&
        (instant_on(slot, timer.clock, now) < timer.us ||
         (late_at.us != NEVER_US && instant_on(late_at, timer.clock, now) <= timer.us)))
        return slot;
    return timer;
}

/* Files a waiting job as delayed or ready. */
static void choose_state(struct job *job, struct now now)
{
    if (job_more(job)) {
        struct instant timer = chosen_timer(job, now);

        job->timer_us = timer.us;
        job->timer_clock = timer.clock & 1;
    }
    job->state = instant_has_come(job_timer(job), now) ? JOB_READY : JOB_DELAYED;
}

struct instant job_overruled_timer(const struct job *job)
{
    struct instant timer = job_more(job)->timer;

    return instant_equal(timer, job_timer(job)) || job_is_held(job) ? never : timer;
}

static void set_alarms(struct queue *queue, struct job *job)
{
    struct status status = job_status(job);
    struct instant alarms[] = {status.marks.paused_until, job_late_at(job, &status),
                               overtaken_at(job, &status),
                               schedule_gives_way_at(job_schedule(job), &status, queue->core->now),
                               job_overruled_timer(job)};
    size_t count = state_is_waiting(job->state) && !job->lacks_zone ? G_N_ELEMENTS(alarms) : 1;
    int64_t earliest_us[CLOCKS] = {NEVER_US, NEVER_US};

    for (size_t i = 0; i < count; i++)
        earliest_us[alarms[i].clock] = MIN(earliest_us[alarms[i].clock], alarms[i].us);
    for (enum clock clock = 0; clock < CLOCKS; clock++) {
        if (earliest_us[clock] == NEVER_US)
            continue;
        heap_set(&queue->alarms[clock], &job_more(job)->alarms[clock], earliest_us[clock]);
        queue_expect(queue, (struct instant){earliest_us[clock], clock});
    }
}

static void expect_timer(struct queue *queue, const struct job *job)
{
    if (job->state == JOB_READY) {
        struct rescan *rescan = &queue->rescans[job->timer_clock];

        rescan->latest_us = MAX(rescan->latest_us, job->timer_us);
        rescan->cursor = 0;
        waiters_notify(queue);
    } else if (!state_has_ended(job->state)) {
        queue_expect(queue, job_timer(job));
    } else if (state_heaps_stay_us(queue, job->state, half_of(job)) != UNSET) {
        queue_expect(queue, (struct instant){
                                key_of(job) + state_heaps_stay_us(queue, job->state, half_of(job)),
                                ELAPSED});
    }
}

void state_heaps_account(const struct job *job, int sign)
{
    struct core *core = job_queue(job)->core;

    core->jobs[job->state] += sign;
    core->jobs_lacking_zone += job->lacks_zone ? sign : 0;
    core->memory_bytes += sign * job_memory_bytes(job);
    core->live_bytes += sign * job_live_bytes(job);
}

static void enter(struct job *job)
{
    struct queue *queue = job_queue(job);

    job->lacks_zone = state_is_waiting(job->state) && schedule_lacks_zone(job_schedule(job));
    if (state_is_waiting(job->state))
        choose_state(job, queue->core->now);
    if (job->has_group)
        subheap_add(job, half_of(job), key_of(job));
    else
        heap_set(&queue->heaps[job->state][half_of(job)], &job->place, key_of(job));
    if (queue->groups)
        turns_enter(job);
    expect_timer(queue, job);
    state_heaps_account(job, 1);
    if (job->payload_is_apart)
        read_ahead_note_job(job);
    if (job_siblings(job)) {
        job_siblings(job)->counts[job_kinship(job)->optional][job->state]++;
        family_check(job_siblings(job));
    }
    if (!job->has_extra)
        return;
    if (job_family(job))
        family_check(job_family(job));
    if (job_lease(job) && job_lease(job)->lease.receipt)
        table_add(&queue->core->receipts, &job_lease(job)->link);
    if (job_more(job) && (state_is_waiting(job->state) || job_marks(job)))
        set_alarms(queue, job);
    if (blocks_group(job) && queue_setting(queue, QUEUE_ORDERED) != ORDER_STRICT)
        turns_request_review(queue, REVIEW_JOBS);
}

static void leave(struct job *job)
{
    struct queue *queue = job_queue(job);

    if (job->has_group)
        subheap_remove(job, half_of(job));
    else
        heap_remove(&queue->heaps[job->state][half_of(job)], &job->place);
    if (job->state == JOB_READY)
        queue->rescans[job->timer_clock].cursor = 0;
    if (queue->groups)
        turns_leave(job);
    state_heaps_account(job, -1);
    if (job_siblings(job))
        job_siblings(job)->counts[job_kinship(job)->optional][job->state]--;
    if (!job->has_extra)
        return;
    if (job_lease(job) && job_lease(job)->lease.receipt)
        table_remove(&queue->core->receipts, &job_lease(job)->link);
    for (enum clock clock = 0; job_more(job) && clock < CLOCKS; clock++)
        heap_remove(&queue->alarms[clock], &job_more(job)->alarms[clock]);
    if (job->state == JOB_LEASED && queue_setting(queue, QUEUE_CONCURRENCY) != UNSET)
        waiters_notify(queue);
}

/* A retry that is under way counts too, or a job that always fails would come and go. */
static bool is_failing(const struct job *job)
{
    if (!job->has_extra || state_has_ended(job->state))
        return false;
    if (job->lacks_zone || job->extra->attempt > (job->state == JOB_LEASED ? 1 : 0))
        return true;
    if (!job_schedule(job))
        return state_is_waiting(job->state) && job_has_failed_child(job);

    int64_t failure_us = job_more(job)->tally.last_failure.us;
    int64_t success_us = job_more(job)->tally.last_success.us;

    return failure_us != NEVER_US && (success_us == NEVER_US || failure_us > success_us);
}

void state_heaps_add(struct job *job)
{
    enter(job);
    if (!is_failing(job))
        return;

    struct failing_jobs *failing = &job_queue(job)->failing;

    job->extra->is_failing = true;
    job->extra->newer_failing = NULL;
    job->extra->older_failing = failing->newest;
    if (failing->newest)
        failing->newest->extra->newer_failing = job;
    failing->newest = job;
    failing->length++;
}

void state_heaps_remove(struct job *job)
{
    leave(job);
    if (!job->has_extra || !job->extra->is_failing)
        return;

    struct failing_jobs *failing = &job_queue(job)->failing;
    struct job *newer = job->extra->newer_failing;
    struct job *older = job->extra->older_failing;

    *(newer ? &newer->extra->older_failing : &failing->newest) = older;
    if (older)
        older->extra->newer_failing = newer;
    failing->length--;
    job->extra->is_failing = false;
}

/* The job keeps its place among the failing, as coming due is no news. */
void state_heaps_update(struct job *job)
{
    leave(job);
    enter(job);
}

struct job *state_heaps_add_more(struct job *job)
{
    state_heaps_account(job, -1);
    job_add_more(job);
    state_heaps_account(job, 1);
    return job;
}

void state_heaps_set_lease_end(struct job *job, int64_t end_us)
{
    leave(job);
    job->timer_us = end_us;
    if (job_more(job))
        job_more(job)->timer.us = end_us;
    enter(job);
}

struct job *state_heaps_first(const struct queue *queue, enum job_state state)
{
    struct job *first = NULL;

    for (size_t part = 0; queue && part < queue_parts(queue); part++)
        first = job_earlier(first, job_of(heap_first(queue_heap(queue, state, part))));
    return first;
}
