/* The plain values that describe a job: what it was given, and where it stands. */
#pragma once

#include "core/options.h"

enum {
    NAME_MAX_BYTES = 255,
    ERROR_MAX_BYTES = 4096,
    PROGRESS_MAX_BYTES = 4096,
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
    int64_t ready_after_us; /* how long after its due time the run had got its place in line */
};

/* What a periodic job carries from run to run. */
struct tally {
    struct instant slot;   /* no slot before this one is still to run; NEVER_US if none is */
    struct wall last_slot; /* of the latest run that was delivered; NEVER_US if not known */
    int64_t runs;
    int64_t failures;
    int64_t missed;
    int64_t extra_runs;       /* that RUNNOW has begun, which do not count toward TIMES */
    struct wall last_success; /* NEVER_US if there was none */
    struct wall last_failure;
};

/* What few jobs ever have. An instant that does not apply is NEVER_US. */
struct marks {
    struct instant paused_since;
    struct instant paused_until;
    struct instant planned_due;    /* during an extra run, of the run that comes after it */
    struct instant first_enqueued; /* what MAXWAIT counts from */
    bool passes_pause;             /* this run does, as RUNNOW asked for it */
    bool awaits_children;
    bool awaited_children; /* since its latest delivery, so its run is not open */
};

#define NO_MARKS                                                                                   \
    ((struct marks){.paused_since = {NEVER_US, ELAPSED},                                           \
                    .paused_until = {NEVER_US, ELAPSED},                                           \
                    .planned_due = {NEVER_US, ELAPSED},                                            \
                    .first_enqueued = {NEVER_US, ELAPSED}})

static inline bool marks_are_absent(const struct marks *marks)
{
    return marks->paused_since.us == NEVER_US && marks->planned_due.us == NEVER_US &&
           marks->first_enqueued.us == NEVER_US && !marks->awaits_children &&
           !marks->awaited_children;
}

/* Whether a waiting run is not open, as it could wait for ever on a child that is behind it. */
static inline bool marks_close_run(const struct marks *marks)
{
    return marks->awaits_children || marks->awaited_children;
}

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
    struct marks marks;
};

/*
 * A run that has not been delivered yet, of a job with no past. Each command makes one, and
 * clearing the whole struct first would take longer than all of this.
 */
static inline void status_init(struct status *status, struct instant due)
{
    status->timer = status->due = due;
    status->shown_due.us = NEVER_US;
    status->state = JOB_DELAYED;
    status->attempt = status->lapses = 0;
    status->lapsed = status->backoff = status->kept_open = false;
    status->lease = (struct lease){0};
    status->tally = (struct tally){.slot = due,
                                   .last_slot = {NEVER_US},
                                   .last_success = {NEVER_US},
                                   .last_failure = {NEVER_US}};
    status->marks = NO_MARKS;
}

static inline struct status status_due_at(struct instant due)
{
    struct status status;

    status_init(&status, due);
    return status;
}

/* Whether its state and its timer are all that there is to it, but for the tally. */
static inline bool status_is_plain(const struct status *status)
{
    return state_is_waiting(status->state) && instant_equal(status->due, status->timer) &&
           status->shown_due.us == NEVER_US && status->attempt == 0 && status->lapses == 0 &&
           !status->lapsed && !status->backoff && !status->kept_open &&
           status->lease.length_us == 0 && marks_are_absent(&status->marks);
}

static inline bool status_is_paused(const struct status *status)
{
    return status->marks.paused_since.us != NEVER_US;
}

static inline bool status_is_extra_run(const struct status *status)
{
    return status->marks.planned_due.us != NEVER_US;
}

static inline bool status_is_held_by_pause(const struct status *status)
{
    return status_is_paused(status) && !status->marks.passes_pause;
}

/* Whether it is delayed whatever its timer says. */
static inline bool status_is_held(const struct status *status)
{
    return state_is_waiting(status->state) &&
           (status_is_held_by_pause(status) || status->marks.awaits_children);
}

static inline void status_resume(struct status *status)
{
    status->marks.paused_since.us = status->marks.paused_until.us = NEVER_US;
    status->marks.passes_pause = false;
}

/* Gives a job's new definition what outlasts a REPLACE. */
static inline void status_inherit(struct status *status, const struct status *old)
{
    if (!status_is_paused(old) || status_is_paused(status) || state_has_ended(status->state))
        return;
    status->marks.paused_since = old->marks.paused_since;
    status->marks.paused_until = old->marks.paused_until;
}

/* Whether the run has been delivered, though it may have been handed back since. */
static inline bool status_was_delivered(const struct status *status)
{
    return status->attempt > 0 || status->lease.length_us > 0;
}

/* A run is open from its first delivery until it ends. */
static inline bool status_is_open(const struct status *status)
{
    if (state_is_waiting(status->state) && marks_close_run(&status->marks))
        return false;
    return status->kept_open || (!state_has_ended(status->state) && status_was_delivered(status));
}

/* Whether the run still stands where its schedule put it: not tried, handed back or rescheduled. */
static inline bool status_is_as_planned(const struct status *status)
{
    return !status_was_delivered(status) && instant_equal(status->timer, status->due) &&
           instant_equal(status->due, status->tally.slot);
}

/* Gives a waiting run a new due time, and with it a new name. */
static inline void status_set_due(struct status *status, struct instant due)
{
    status->state = JOB_DELAYED;
    status->timer = status->due = due;
    status->shown_due.us = NEVER_US;
    status->backoff = false;
}

static inline void status_clear_run_marks(struct status *status)
{
    status->marks.planned_due.us = status->marks.first_enqueued.us = NEVER_US;
    status->marks.passes_pause = status->marks.awaited_children = false;
}

static inline void status_begin_run(struct status *status, struct instant due)
{
    status_clear_run_marks(status);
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
    status_clear_run_marks(status);
    if (state != JOB_DONE && state != JOB_EXPIRED)
        return;
    status_resume(status);
    status->marks.awaits_children = false;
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
    struct bytes progress;
    bool drops_result; /* in a change: an earlier run's result goes */
    bool drops_progress;
};

static inline bool notes_have_text(const struct notes *notes)
{
    return notes->error.data || notes->result.data || notes->moves_to.data || notes->progress.data;
}

/* The cut does not split a UTF-8 character, which some clients would refuse to read. */
static inline struct bytes text_cut(struct bytes text, size_t most)
{
    size_t size = text.size < most ? text.size : most;

    while (size < text.size && size + 3 > most && (text.data[size] & 0xc0) == 0x80)
        size--;
    return (struct bytes){text.data, size};
}

#define NO_NOTES ((struct notes){.error = NO_BYTES})

/* What makes a job a child. */
struct parentage {
    uint64_t family; /* its number; 0 for a job that has no parent */
    bool optional;
    bool cancelled; /* with all its family */
};

/* All of a job, as a record or a command gives it. Everything is borrowed. */
struct job_spec {
    uint64_t serial;
    struct bytes id; /* empty for one made from the serial */
    struct bytes payload;
    struct bytes group; /* absent for the group without a name */
    int64_t created_ms;
    struct parentage parentage;
    struct options options;
    struct schedule *schedule; /* NULL for a one-shot job */
    struct status status;
    struct notes notes;
};
