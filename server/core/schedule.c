#include "core/schedule.h"

#include <glib.h>

/* The longest from one slot of a cron expression to the next: a weekday on 29 February. */
#define LONGEST_GAP_US HOURS(24 * 366 * 40)

struct schedule *schedule_new(const struct schedule *fields, struct failure *failure)
{
    struct cron *cron = NULL;

    if (!fields->every_us && !(cron = cron_new(fields->cron_text, failure)))
        return NULL;

    struct schedule *schedule = g_rc_box_new(struct schedule);

    *schedule = *fields;
    schedule->cron = cron;
    schedule->zone_name = fields->zone ? bytes_of(zone_name(fields->zone)) : NO_BYTES;
    schedule->cron_text = cron ? bytes_copy(fields->cron_text) : NO_BYTES;
    return schedule;
}

struct schedule *schedule_retain(struct schedule *schedule)
{
    return schedule ? g_rc_box_acquire(schedule) : NULL;
}

static void clear(void *pointer)
{
    struct schedule *schedule = pointer;

    cron_free(schedule->cron);
    bytes_free(&schedule->cron_text);
}

void schedule_release(struct schedule *schedule)
{
    if (schedule)
        g_rc_box_release_full(schedule, clear);
}

static const char *zone_or_utc(const struct zone *zone)
{
    return zone ? zone_name(zone) : "UTC";
}

bool schedule_same_rhythm(const struct schedule *a, const struct schedule *b)
{
    return a->every_us == b->every_us && a->from == b->from && a->at.us == b->at.us &&
           (!a->cron || (cron_equal(a->cron, b->cron) &&
                         strcmp(zone_or_utc(a->zone), zone_or_utc(b->zone)) == 0));
}

static struct instant cron_slot_after(const struct schedule *schedule, int64_t after_us)
{
    return (struct instant){cron_next(schedule->cron, schedule->zone, (struct wall){after_us}).us,
                            WALL};
}

struct instant schedule_first_due(const struct schedule *schedule, struct instant start,
                                  struct now now)
{
    if (!schedule->cron)
        return start;
    return cron_slot_after(schedule, MAX(instant_on(start, WALL, now) - 1, now.wall.us));
}

/* The latest that a run may be due, on one clock. UNTIL names a whole millisecond. */
static int64_t last_due_us(const struct schedule *schedule, enum clock clock, struct now now)
{
    struct instant last = {MIN(schedule->until.us, LAST_WALL_US - 999) + 999, WALL};

    return instant_on(last, clock, now);
}

bool schedule_allows(const struct schedule *schedule, struct instant due, struct now now)
{
    return due.us <= last_due_us(schedule, due.clock, now);
}

bool schedule_is_over(const struct schedule *schedule, struct now now)
{
    return !schedule_allows(schedule, (struct instant){now.wall.us, WALL}, now);
}

bool schedule_has_runs(const struct schedule *schedule, const struct tally *tally, int64_t runs)
{
    return !schedule->times || tally->runs + tally->failures + runs <= schedule->times;
}

struct instant schedule_next_slot(const struct schedule *schedule, const struct status *status,
                                  struct now now)
{
    struct instant slot = status->tally.slot;
    int64_t due_us = instant_on(status->due, slot.clock, now);

    if (slot.us > due_us)
        return slot;
    if (schedule->cron)
        return cron_slot_after(schedule, due_us);
    return instant_after(slot, ((due_us - slot.us) / schedule->every_us + 1) * schedule->every_us);
}

/* Log format 1 does not store it. It is then the latest slot by the end of the last run. */
static struct wall work_out_last_slot(const struct job_spec *job, struct now now)
{
    const struct schedule *schedule = job->schedule;
    const struct tally *tally = &job->status.tally;
    struct wall last = {NEVER_US};
    int64_t ended_us = MIN(tally->last_success.us, tally->last_failure.us);

    if (ended_us == NEVER_US || !schedule_has_slots(schedule) || tally->slot.us == NEVER_US)
        return last;
    if (MAX(tally->last_success.us, tally->last_failure.us) != NEVER_US)
        ended_us = MAX(tally->last_success.us, tally->last_failure.us);

    int64_t next_us = instant_on(tally->slot, WALL, now);
    struct wall limit = {MIN(ended_us, next_us - 1)};

    if (schedule->cron)
        cron_count(schedule->cron, schedule->zone,
                   (struct wall){MAX(MILLISECONDS(job->created_ms), limit.us - LONGEST_GAP_US)},
                   limit, &last);
    else
        last.us = next_us + floor_div(limit.us - next_us, schedule->every_us) * schedule->every_us;
    return last;
}

struct wall schedule_last_slot(const struct job_spec *job, struct now now)
{
    if (job->status.tally.last_slot.us != NEVER_US)
        return job->status.tally.last_slot;
    return status_was_delivered(&job->status) ? status_shown_due(&job->status, now)
                                              : work_out_last_slot(job, now);
}

int64_t schedule_slots_passed(const struct schedule *schedule, const struct status *status,
                              struct now now)
{
    struct instant slot = status->tally.slot;
    int64_t limit_us =
        MIN(instant_on(status->due, slot.clock, now), last_due_us(schedule, slot.clock, now));
    struct wall last;

    if (!schedule_has_slots(schedule) || slot.us > limit_us)
        return 0;

    /* Until the run is delivered, `slot` is its own. */
    return status_was_delivered(status) +
           (schedule->cron ? cron_count(schedule->cron, schedule->zone, (struct wall){slot.us},
                                        (struct wall){limit_us}, &last)
                           : (limit_us - slot.us) / schedule->every_us);
}

struct instant schedule_next_due(const struct schedule *schedule, const struct status *status,
                                 struct now ended, struct now now)
{
    if (schedule_has_slots(schedule))
        return schedule_next_slot(schedule, status, now);

    bool from_take = schedule->from == FROM_TAKE && status->lease.length_us > 0;

    return instant_after(instant_of(from_take ? status->lease.taken.elapsed : ended.elapsed),
                         schedule->every_us);
}

void schedule_skip_slots(const struct schedule *schedule, struct status *status, int64_t age_us,
                         struct now now)
{
    struct instant slot = schedule_next_slot(schedule, status, now);
    int64_t limit_us =
        MIN(now_on(now, slot.clock) - age_us, last_due_us(schedule, slot.clock, now));

    if (slot.us > limit_us)
        return;
    if (schedule->cron) {
        struct wall last = {slot.us};

        status->tally.missed +=
            1 + cron_count(schedule->cron, schedule->zone, last, (struct wall){limit_us}, &last);
        slot.us = last.us;
    } else {
        int64_t periods = (limit_us - slot.us) / schedule->every_us;

        status->tally.missed += 1 + periods;
        slot.us += periods * schedule->every_us;
    }
    status->due = status->tally.slot = slot;
    status->shown_due.us = NEVER_US;
}

void schedule_merge(const struct schedule *schedule, struct status *status, struct now now)
{
    if (schedule && schedule_has_slots(schedule) && !schedule->catchup &&
        !schedule_lacks_zone(schedule) && status->state == JOB_READY && status->attempt == 0)
        schedule_skip_slots(schedule, status, 0, now);
}

void schedule_skip_late_runs(const struct schedule *schedule, struct status *status,
                             int64_t maxlate_us, struct now now)
{
    if (schedule_has_slots(schedule)) {
        schedule_skip_slots(schedule, status, maxlate_us, now);
    } else if (status->due.clock == ELAPSED && status->lease.length_us == 0) {
        int64_t limit_us = MIN(now.elapsed.us - maxlate_us, last_due_us(schedule, ELAPSED, now));
        int64_t cycle_us = maxlate_us + schedule->every_us;
        int64_t cycles = MAX((limit_us - status->due.us) / cycle_us, 0);

        status->tally.missed += cycles;
        status->due.us += cycles * cycle_us;
    }
}

struct instant schedule_gives_way_at(const struct schedule *schedule, const struct status *status,
                                     struct now now)
{
    const struct instant never = {NEVER_US, ELAPSED};

    if (!schedule || !schedule_has_slots(schedule) || schedule->catchup || schedule->stoponfail ||
        status->attempt == 0 || !schedule_has_runs(schedule, &status->tally, 2))
        return never;

    struct instant slot = schedule_next_slot(schedule, status, now);

    return schedule_allows(schedule, slot, now) ? slot : never;
}
