/* The plain values that describe a job: what it was given, and where it stands. */
#pragma once

#include "core/options.h"

enum {
    NAME_MAX_BYTES = 255,
    ERROR_MAX_BYTES = 4096,
    TEXT_MAX_BYTES = 1 << 30 /* of a payload or a result, whatever max-payload says */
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
    bool kept_open;  /* the run is open though it has died, or shows no sign of a delivery */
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

/* Whether its state and its timer are all that there is to it, but for the tally. */
static inline bool status_is_plain(const struct status *status)
{
    return state_is_waiting(status->state) && instant_equal(status->due, status->timer) &&
           status->shown_due.us == NEVER_US && status->attempt == 0 && status->lapses == 0 &&
           !status->lapsed && !status->backoff && !status->kept_open &&
           status->lease.length_us == 0;
}

/* Whether the run has been delivered, though it may have been handed back since. */
static inline bool status_was_delivered(const struct status *status)
{
    return status->attempt > 0 || status->lease.length_us > 0;
}

/* A run is open from its first delivery until it ends. */
static inline bool status_is_open(const struct status *status)
{
    return status->kept_open || (!state_has_ended(status->state) && status_was_delivered(status));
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
    status->lapsed = status->kept_open = false;
    status->lease = (struct lease){0};
}

/* Gives a dead job fresh attempts. A run that stayed open when it died still is. */
static inline void status_retry(struct status *status, struct instant due)
{
    bool kept_open = status->kept_open;

    status_begin_run(status, due);
    status->kept_open = kept_open;
}

static inline void status_end(struct status *status, enum job_state state, struct elapsed at,
                              const struct queue_settings *settings)
{
    status->kept_open = state == JOB_DEAD && settings->values[QUEUE_ORDERED] == ORDER_STRICT &&
                        status_is_open(status);
    status->state = state;
    status->timer = instant_of(at);
    status->backoff = false;
}

/* The due time as clients see it. */
static inline struct wall status_shown_due(const struct status *status, struct now now)
{
    return status->shown_due.us != NEVER_US ? status->shown_due
                                            : (struct wall){instant_on(status->due, WALL, now)};
}

/* The texts that a job gathers. Any may be absent. */
struct notes {
    struct bytes error;
    struct bytes result;
    struct bytes moves_to; /* the group that it joins when its open run ends */
    bool drops_result;     /* in a change: an earlier run's result goes */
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
    struct bytes group; /* absent for the group without a name */
    int64_t created_ms;
    struct options options;
    struct schedule *schedule; /* NULL for a one-shot job */
    struct status status;
    struct notes notes;
};
