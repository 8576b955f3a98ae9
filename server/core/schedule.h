/* Schedules, and the arithmetic of their slots. Nothing here costs more for more slots. */
#pragma once

#include "core/status.h"
#include "cron/calendar.h"
#include "cron/cron.h"

enum period_from {
    FROM_DUE,
    FROM_TAKE,
    FROM_ACK,
    PERIOD_FROMS
};

/* Counted by reference, and never changed once made. */
struct schedule {
    int64_t every_us; /* 0 for cron and for a calendar */
    enum period_from from;
    struct bytes cron_text;
    const struct zone *zone; /* NULL if none was given */
    struct bytes zone_name;  /* schedule_new takes it from the zone */
    struct wall at;          /* the AT that it was declared with, or NEVER_US */
    struct wall until;       /* or NEVER_US */
    int64_t times;           /* 0: no limit */
    bool catchup;
    bool stoponfail;
    struct bytes calendar_text; /* its period */
    struct wall local_at;       /* for a calendar, what the zone's clocks read at AT */
    int64_t offset_us;          /* SPREAD's, which every slot includes */
    struct cron *cron;          /* schedule_new makes these two from their texts */
    struct calendar *calendar;
};

/* Every field is absent. */
#define NO_SCHEDULE                                                                                \
    ((struct schedule){.at = {NEVER_US}, .until = {NEVER_US}, .local_at = {NEVER_US}})

/* NULL if the cron expression or the period is bad. */
struct schedule *schedule_new(const struct schedule *fields, struct failure *failure);
struct schedule *schedule_retain(struct schedule *schedule);
void schedule_release(struct schedule *schedule);

static inline bool schedule_has_slots(const struct schedule *schedule)
{
    return schedule->from == FROM_DUE;
}

static inline enum clock schedule_slot_clock(const struct schedule *schedule)
{
    return !schedule->every_us || schedule->at.us != NEVER_US ? WALL : ELAPSED;
}

/* Whether its slots cannot be told, since the system has lost its zone. False for NULL. */
static inline bool schedule_lacks_zone(const struct schedule *schedule)
{
    return schedule && !schedule->every_us && zone_is_missing(schedule->zone);
}

/* What SPREAD adds to a job's due times: under `spread_us`, in whole milliseconds. 0 if UNSET. */
int64_t schedule_spread_offset_us(struct bytes queue, struct bytes id, int64_t spread_us);

/* Whether declaring one over the other keeps the job's phase. */
bool schedule_same_rhythm(const struct schedule *a, const struct schedule *b);

/* For a job that is to start at `start`. NEVER_US if a cron expression has no slot left. */
struct instant schedule_first_due(const struct schedule *schedule, struct instant start,
                                  struct now now);

/* Whether a run may be due then: it is not NEVER_US, nor after UNTIL. */
bool schedule_allows(const struct schedule *schedule, struct instant due, struct now now);

/* Whether UNTIL has passed. */
bool schedule_is_over(const struct schedule *schedule, struct now now);

/* Whether TIMES leaves room for this many runs beyond those that have ended. */
bool schedule_has_runs(const struct schedule *schedule, const struct tally *tally, int64_t runs);

/* The slot after the current run, whatever UNTIL and TIMES say. */
struct instant schedule_next_slot(const struct schedule *schedule, const struct status *status,
                                  struct now now);

/* The slot of the periodic job's latest run that was delivered. NEVER_US if there was none. */
struct wall schedule_last_slot(const struct job_spec *job, struct now now);

/* How many slots, apart from the run's own, come no later than the run is due. */
int64_t schedule_slots_passed(const struct schedule *schedule, const struct status *status,
                              struct now now);

/* When the run after one that ends at `ended` is due. */
struct instant schedule_next_due(const struct schedule *schedule, const struct status *status,
                                 struct now ended, struct now now);

/* Makes the run that of the latest slot at least `age_us` old, and counts the others as missed. */
void schedule_skip_slots(const struct schedule *schedule, struct status *status, int64_t age_us,
                         struct now now);

/*
 * Merges the slots that have passed into a ready run that has not been tried, if they do merge.
 * In a pause it passes over the slots that have fallen in it instead. */
void schedule_merge(const struct schedule *schedule, struct status *status, struct now now);

/* Moves an untaken run on to the latest that MAXLATE has dropped by now, counting the others. */
void schedule_skip_late_runs(const struct schedule *schedule, struct status *status,
                             int64_t maxlate_us, struct now now);

/* When a run that waits for a retry gives way to the next. NEVER_US if it does not. */
struct instant schedule_gives_way_at(const struct schedule *schedule, const struct status *status,
                                     struct now now);
