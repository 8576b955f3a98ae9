/* The plain values that describe a job: what it was given, and where it stands. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

#define UNSET (-1)
#define UNLIMITED INT32_MAX
#define TALLY_MAX 1000000000000000000 /* for TIMES, and for counts that are loaded */

/* No stored time lies further from zero, so that sums of a few never overflow. */
#define TIME_BOUND_US ((int64_t)1 << 60)

enum {
    NAME_MAX_BYTES = 255,
    ERROR_MAX_BYTES = 4096,
    PRIORITY_MAX = 1000,
    ATTEMPTS_MAX = 65535
};

enum job_state {
    JOB_DELAYED,
    JOB_READY,
    JOB_LEASED,
    JOB_DEAD,
    JOB_DONE,
    JOB_EXPIRED,
    JOB_STATES
};

static inline bool state_is_waiting(enum job_state state)
{
    return state <= JOB_READY;
}

static inline bool state_has_ended(enum job_state state)
{
    return state >= JOB_DEAD;
}

enum option {
    OPTION_LEASE,
    OPTION_ATTEMPTS,
    OPTION_BACKOFF,
    OPTION_KEEP,
    QUEUE_WIDE_OPTIONS, /* a queue has a value for those above */
    OPTION_MAXLATE = QUEUE_WIDE_OPTIONS,
    OPTIONS
};

struct options {
    int64_t values[OPTIONS]; /* durations in microseconds; UNSET where the job gave none */
    int64_t priority;
};

#define NO_OPTIONS ((struct options){{UNSET, UNSET, UNSET, UNSET, UNSET}, 0})

/* A run's latest delivery. All zeroes before the first. */
struct lease {
    uint64_t receipt; /* 0 once it counts no more */
    struct now taken;
    int64_t length_us;
};

/* What a periodic job carries from run to run. */
struct tally {
    struct instant slot;   /* no slot before this one is still to run; NEVER_US if none is */
    struct wall last_slot; /* of the latest run that was delivered; NEVER_US if not known */
    int64_t runs;
    int64_t failures;
    int64_t missed;
    struct wall last_success; /* NEVER_US if there was none */
    struct wall last_failure;
};

struct status {
    struct instant timer; /* when a waiting job is ready, a lease ends, or the job ended */
    struct instant due;
    struct wall shown_due; /* `due` as first delivered, which retries repeat; NEVER_US until then */
    enum job_state state;
    uint32_t attempt;
    uint32_t lapses; /* since the last ERROR; while there are any, the error is "lease expired" */
    bool lapsed;     /* the latest lease ran out */
    bool backoff;    /* the wait is for a retry */
    struct lease lease;
    struct tally tally;
};

/* A run that has not been delivered yet, of a job with no past. */
static inline struct status status_due_at(struct instant due)
{
    return (struct status){.state = JOB_DELAYED,
                           .timer = due,
                           .due = due,
                           .shown_due = {NEVER_US},
                           .tally = {.slot = due,
                                     .last_slot = {NEVER_US},
                                     .last_success = {NEVER_US},
                                     .last_failure = {NEVER_US}}};
}

/* Whether the run has been delivered, though it may have been handed back since. */
static inline bool status_was_delivered(const struct status *status)
{
    return status->attempt > 0 || status->lease.length_us > 0;
}

/* Gives a waiting run a new due time, and with it a new name. */
static inline void status_set_due(struct status *status, struct instant due)
{
    status->state = JOB_DELAYED;
    status->timer = status->due = due;
    status->shown_due.us = NEVER_US;
    status->backoff = false;
}

static inline void status_begin_run(struct status *status, struct instant due)
{
    status_set_due(status, due);
    status->attempt = 0;
    status->lapsed = false;
    status->lease = (struct lease){0};
}

/* The due time as clients see it. */
static inline struct wall status_shown_due(const struct status *status, struct now now)
{
    return status->shown_due.us != NEVER_US ? status->shown_due
                                            : (struct wall){instant_on(status->due, WALL, now)};
}

/* What workers have said about a job. Either may be absent. */
struct notes {
    struct bytes error;
    struct bytes result;
    bool drops_result; /* in a change: an earlier run's result goes */
};

/* The cut does not split a UTF-8 character, which some clients would refuse to read. */
static inline struct bytes error_cut(struct bytes error)
{
    size_t size = error.size < ERROR_MAX_BYTES ? error.size : ERROR_MAX_BYTES;

    while (size < error.size && size > ERROR_MAX_BYTES - 3 && (error.data[size] & 0xc0) == 0x80)
        size--;
    return (struct bytes){error.data, size};
}

#define NO_NOTES ((struct notes){.error = NO_BYTES})

/* All of a job, as a record or a command gives it. Everything is borrowed. */
struct job_spec {
    uint64_t serial;
    struct bytes id; /* empty for one made from the serial */
    struct bytes payload;
    int64_t created_ms;
    struct options options;
    struct schedule *schedule; /* NULL for a one-shot job */
    struct status status;
    struct notes notes;
};
