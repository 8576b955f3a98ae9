#include "core/schedule.h"

#include <glib.h>

/* The longest from one slot of a cron expression to the next: a weekday on 29 February. */
#define LONGEST_GAP_US HOURS(24 * 366 * 40)

static bool make_calendar(struct schedule *schedule, struct failure *failure)
{
    struct calendar calendar = {.local_us = schedule->local_at.us, .at = schedule->at};

    if (schedule->at.us == NEVER_US || !schedule->zone)
        return fail(failure, "calendar needs at and tz");
    if (!calendar_parse_period(schedule->calendar_text, &calendar, failure))
        return fail_within(failure, "calendar ");
    if (calendar.local_us == NEVER_US)
        calendar.local_us = schedule->local_at.us =
            schedule->at.us +
            SECONDS(zone_offset_s(schedule->zone, floor_div(schedule->at.us, SECONDS(1))));

    struct printable period = calendar_format_period(schedule->calendar_text);

    schedule->calendar = g_memdup2(&calendar, sizeof calendar);
    schedule->calendar_text = bytes_copy(bytes_of(period.text));
    return true;
}

struct schedule *schedule_new(const struct schedule *fields, struct failure *failure)
{
    struct schedule schedule = *fields;

    schedule.cron = NULL;
    schedule.calendar = NULL;
    if (!fields->every_us &&
        (fields->calendar_text.data ? !make_calendar(&schedule, failure)
                                    : !(schedule.cron = cron_new(fields->cron_text, failure))))
        return NULL;
    schedule.zone_name = fields->zone ? bytes_of(zone_name(fields->zone)) : NO_BYTES;
    schedule.cron_text = schedule.cron ? bytes_copy(fields->cron_text) : NO_BYTES;
    if (!schedule.calendar)
        schedule.calendar_text = NO_BYTES;
    return g_rc_box_dup(sizeof schedule, &schedule);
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
    g_free(schedule->calendar);
    bytes_free(&schedule->calendar_text);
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

int64_t schedule_spread_offset_us(struct bytes queue, struct bytes id, int64_t spread_us)
{
    if (spread_us == UNSET)
        return 0;

    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    uint64_t digest[4];
    size_t size = sizeof digest;

    g_checksum_update(sum, (const guchar *)queue.data, (gssize)queue.size);
    g_checksum_update(sum, (const guchar *)"", 1);
    g_checksum_update(sum, (const guchar *)id.data, (gssize)id.size);
    g_checksum_get_digest(sum, (guint8 *)digest, &size);
    return MILLISECONDS(GUINT64_FROM_BE(digest[0]) % (uint64_t)ceil_ms(spread_us));
}

bool schedule_same_rhythm(const struct schedule *a, const struct schedule *b)
{
    if (a->every_us != b->every_us || a->from != b->from || a->at.us != b->at.us ||
        a->offset_us != b->offset_us || !a->cron != !b->cron)
        return false;
    if (a->every_us)
        return true;
    return strcmp(zone_or_utc(a->zone), zone_or_utc(b->zone)) == 0 &&
           (a->cron ? cron_equal(a->cron, b->cron)
                    : memcmp(a->calendar, b->calendar, sizeof *a->calendar) == 0);
}

/* The first slot later than a time on the clock of `slot`, which is any slot before it. */
static struct instant slot_after(const struct schedule *schedule, struct instant slot,
                                 int64_t after_us)
{
    if (schedule->every_us)
        return instant_after(slot,
                             ((after_us - slot.us) / schedule->every_us + 1) * schedule->every_us);

    struct wall after = {after_us - schedule->offset_us};
    struct wall next = schedule->cron ? cron_next(schedule->cron, schedule->zone, after)
                                      : calendar_next(schedule->calendar, schedule->zone, after);

    return (struct instant){next.us == NEVER_US ? NEVER_US : next.us + schedule->offset_us, WALL};
}

/* How many slots come after the one at `*slot_us` and no later than the limit. Moves to the last.
 */
static int64_t pass_slots(const struct schedule *schedule, int64_t *slot_us, int64_t limit_us)
{
    if (schedule->every_us) {
        int64_t periods = (limit_us - *slot_us) / schedule->every_us;

        *slot_us += periods * schedule->every_us;
        return periods;
    }

    struct wall last = {*slot_us - schedule->offset_us};
    struct wall limit = {limit_us - schedule->offset_us};
    int64_t count = schedule->cron
                        ? cron_count(schedule->cron, schedule->zone, last, limit, &last)
                        : calendar_count(schedule->calendar, schedule->zone, last, limit, &last);

    *slot_us = last.us + schedule->offset_us;
    return count;
}

struct instant schedule_first_due(const struct schedule *schedule, struct instant start,
                                  struct now now)
{
    if (schedule->every_us)
        return instant_after(start, schedule->offset_us);

    /* The start goes by slots without their offset, and the present by slots with it. */
    int64_t before_start_us = instant_on(start, WALL, now) - 1 + schedule->offset_us;

    if (schedule->calendar)
        return slot_after(schedule, start, schedule->catchup ? before_start_us : now.wall.us - 1);
    if (schedule->at.us == NEVER_US && instant_has_come(start, now))
        return slot_after(schedule, start, now.wall.us);
    return slot_after(schedule, start, MAX(before_start_us, now.wall.us));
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
    return !schedule->times ||
           tally->runs + tally->failures - tally->extra_runs + runs <= schedule->times;
}

struct instant schedule_next_slot(const struct schedule *schedule, const struct status *status,
                                  struct now now)
{
    struct instant slot = status->tally.slot;
    int64_t due_us = instant_on(status->due, slot.clock, now);

    if (status_is_extra_run(status))
        return status->marks.planned_due;
    return slot.us > due_us ? slot : slot_after(schedule, slot, due_us);
}

/* Log format 1 does not store it. It is then the latest slot by the end of the last run. */
static struct wall work_out_last_slot(const struct job_spec *job, struct now now)
{
    const struct schedule *schedule = job->schedule;
    const struct tally *tally = &job->status.tally;
    struct wall last = {NEVER_US};
    int64_t ended_us = MIN(tally->last_success.us, tally->last_failure.us);

    if (ended_us == NEVER_US || !schedule_has_slots(schedule) || tally->slot.us == NEVER_US ||
        tally->extra_runs > 0 || schedule->calendar)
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
    return status_was_delivered(&job->status) && !status_is_extra_run(&job->status)
               ? status_shown_due(&job->status, now)
               : work_out_last_slot(job, now);
}

int64_t schedule_slots_passed(const struct schedule *schedule, const struct status *status,
                              struct now now)
{
    struct instant slot = status->tally.slot;
    int64_t limit_us =
        MIN(instant_on(status->due, slot.clock, now), last_due_us(schedule, slot.clock, now));

    if (!schedule_has_slots(schedule) || status_is_extra_run(status) || slot.us > limit_us)
        return 0;

    /* Until the run is delivered, `slot` is its own. */
    return status_was_delivered(status) + pass_slots(schedule, &slot.us, limit_us);
}

struct instant schedule_next_due(const struct schedule *schedule, const struct status *status,
                                 struct now ended, struct now now)
{
    if (schedule_has_slots(schedule) || status_is_extra_run(status))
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
    status->tally.missed += 1 + pass_slots(schedule, &slot.us, limit_us);
    status->due = status->tally.slot = slot;
    status->shown_due.us = NEVER_US;
}

/* A run that was due when the pause began stays, and only its next slot moves. */
static void skip_paused_slots(const struct schedule *schedule, struct status *status,
                              struct now now)
{
    struct instant slot = status->tally.slot;
    struct instant until = status->marks.paused_until;
    int64_t since_us = instant_on(status->marks.paused_since, slot.clock, now);
    int64_t end_us = until.us != NEVER_US && instant_has_come(until, now)
                         ? instant_on(until, slot.clock, now)
                         : now_on(now, slot.clock);
    int64_t due_us = instant_on(status->due, slot.clock, now);
    int64_t limit_us = MIN(end_us - 1, last_due_us(schedule, slot.clock, now));
    bool waits = state_is_waiting(status->state);
    bool drops_run =
        waits && !status_was_delivered(status) && since_us < slot.us && slot.us <= due_us;

    if (waits && status->attempt == 0 && due_us <= since_us)
        schedule_skip_slots(schedule, status, now_on(now, slot.clock) - since_us, now);
    if (drops_run && due_us > limit_us)
        return;
    status->tally.missed += drops_run;
    slot = schedule_next_slot(schedule, status, now);
    if (slot.us > since_us && slot.us <= limit_us) {
        status->tally.missed += 1 + pass_slots(schedule, &slot.us, limit_us);
        slot = slot_after(schedule, slot, slot.us);
    } else if (!drops_run) {
        return;
    }
    slot.us = MIN(slot.us, LAST_WALL_US + LONGEST_DURATION_US);
    status->tally.slot = slot;
    if (drops_run)
        status_begin_run(status, slot);
}

void schedule_merge(const struct schedule *schedule, struct status *status, struct now now)
{
    if (!schedule || !schedule_has_slots(schedule) || schedule->catchup ||
        schedule_lacks_zone(schedule) || state_has_ended(status->state))
        return;
    if (status_is_extra_run(status) && status_is_paused(status)) {
        struct status planned = *status;

        status_begin_run(&planned, status->marks.planned_due);
        skip_paused_slots(schedule, &planned, now);
        status->marks.planned_due = planned.due;
        status->tally = planned.tally;
    } else if (status_is_paused(status)) {
        skip_paused_slots(schedule, status, now);
    } else if (status->state == JOB_READY && status->attempt == 0 && !status_is_extra_run(status)) {
        schedule_skip_slots(schedule, status, 0, now);
    }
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
        status->attempt == 0 || status_is_paused(status) ||
        !schedule_has_runs(schedule, &status->tally, 2))
        return never;

    struct instant slot = schedule_next_slot(schedule, status, now);

    return schedule_allows(schedule, slot, now) ? slot : never;
}
