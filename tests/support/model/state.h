/* The model's jobs and queues, and the rules of a job's life. A plain value, so a copy saves it. */
#pragma once

#include "support/machine.h"
#include "support/model/forest.h"

enum {
    MODEL_QUEUES = 3,
    MODEL_IDS = 8,    /* in each queue */
    MODEL_GROUPS = 3, /* in each queue, of which the first is "" */
    MODEL_ALL_GROUPS = -1,
    MODEL_WAITERS = MACHINE_SESSIONS - 1,
    MODEL_MOST_RATE = 3,
    MODEL_RATE_SPAN_MS = 2000,
    MODEL_PERIOD_MS = 2000,
    MODEL_MOST_HISTORY = 3,
    MODEL_MOST_WAITS = 3,
    MODEL_LONGEST_WAIT_MS = 9 /* the random tenth that is added comes to no whole millisecond */
};

enum model_state {
    MODEL_ABSENT,
    MODEL_WAITING, /* delayed or ready, as the time has it */
    MODEL_LEASED,
    MODEL_DEAD
};

enum model_order {
    MODEL_UNORDERED,
    MODEL_ORDERED,
    MODEL_STRICT
};

enum model_limit {
    MODEL_MAXLEN,
    MODEL_CONCURRENCY,
    MODEL_RATE,
    MODEL_LIMITS
};

enum model_outcome {
    MODEL_DONE,
    MODEL_FAILED,
    MODEL_LAPSED,
    MODEL_SNOOZED,
    MODEL_RELEASED
};

/* What a job's history may have lacked, at any time in the job's life. */
enum model_shortage {
    MODEL_NO_SHORTAGE,
    MODEL_SHORT_OF_MEMORY,
    MODEL_SHORT_OF_DISK
};

struct model_time {
    int64_t elapsed_ms;
    int64_t wall_ms;
};

struct model_due {
    int64_t ms;
    bool on_wall;
};

/* What ENQUEUE says. */
struct model_definition {
    int64_t payload; /* the number that it starts with */
    int payload_bytes;
    int priority;
    int group;
    int attempts; /* 0: unlimited */
    int lease_ms;
    int history;
    int waits_ms[MODEL_MOST_WAITS]; /* after the first failed attempt, the second, and all others */
    int maxwait_ms;                 /* 0: none */
    int64_t first_enqueued_ms;      /* what that counts from, or -1 once the job was delivered */
    bool periodic;                  /* EVERY MODEL_PERIOD_MS FROM ACK */
    struct model_due due;
    int64_t sequence;
};

struct model_receipt {
    char text[16];
};

/* A delivery. Its times are on the wall clock, and 0 if the model cannot tell. */
struct model_entry {
    int64_t due_ms;
    int64_t taken_ms;
    int64_t ended_ms;
    int attempt;
    enum model_outcome outcome;
    int text; /* a number, or 0 for none */
};

/* What outlasts runs, RETRY and REPLACE. */
struct model_lasting {
    int64_t paused_until_ms;
    struct model_entry history[MODEL_MOST_HISTORY]; /* newest first */
    int entries;
    enum model_shortage shortage;
};

struct model_job {
    enum model_state state;
    struct model_definition is;
    struct model_definition next;
    bool has_next; /* a REPLACE waits for the delivery to end */
    int group;     /* not that of `is` while an open run keeps it from moving */
    bool open;
    int attempt;
    struct model_due due; /* of the run */
    struct model_due ready_at;
    int64_t ready_after_ms; /* how long after `due` the latest delivery had become ready */
    bool passes_pause;
    bool is_extra_run;
    int64_t planned_ms;          /* the run after the extra one */
    int progress;                /* a number, or 0 for none */
    struct model_entry delivery; /* the latest */
    bool lapse_is_newest;        /* its lapse is the newest entry of the history */
    struct model_lasting lasting;
    int64_t lease_end_ms;
    int taken_for_ms;
    int64_t died_ms;
    struct model_receipt receipt; /* the latest */
    bool receipt_counts;
};

/* What a queue and a group each have. A limit of 0 is none. */
struct model_limits {
    int most[MODEL_LIMITS];
    int64_t paused_until_ms;
    int64_t delivered_ms[MODEL_MOST_RATE]; /* newest first */
    int deliveries;                        /* since the start */
    int rated_deliveries;                  /* since its rate was set */
};

struct model_group {
    struct model_limits limits;
    int64_t since[2]; /* the review since which it may, and must, have been in the line; or 0 */
};

struct model_queue {
    struct model_job jobs[MODEL_IDS];
    struct model_limits limits;
    bool drops_dead;
    int keepdead_ms;
    enum model_order order;
    int most_in_group[MODEL_LIMITS];
    struct model_group groups[MODEL_GROUPS];
    int64_t reviews; /* of the line of groups */
};

/* One queue, or two joined by OR. */
struct model_take {
    int queues[2];
    int queue_count;
    int count;    /* 0: no COUNT */
    int lease_ms; /* 0: the job's */
    bool noack;
};

struct model_waiter {
    int64_t arrival; /* 0: not blocked */
    int64_t timeout_at_ms;
    struct model_take take;
};

struct model {
    struct model_queue queues[MODEL_QUEUES];
    struct model_waiter waiters[MODEL_WAITERS];
    int64_t sequence;
    int64_t ballast; /* jobs in a queue that is only filled and purged */
    struct model_receipt wild_receipt;
    bool grows_trees; /* and leaves the queues above alone */
    struct forest forest;
};

struct model_time model_time_of(struct now now);

/* Negative once it has passed. */
int64_t model_remaining_ms(struct model_due due, struct model_time now);

/* One queue never does, since the server then takes other paths. */
static inline bool model_uses_groups(int queue)
{
    return queue > 0;
}

bool model_is_paused(const struct model_job *job, struct model_time now);

/* Whether it waits, and a pause keeps it from being ready. */
bool model_is_held(const struct model_job *job, struct model_time now);
bool model_is_ready(const struct model_job *job, struct model_time now);

const char *model_group_name(int group);
const char *model_state_name(const struct model_job *job, struct model_time now);

/* The state is as PURGE names it. In these two, the group may be MODEL_ALL_GROUPS. */
bool model_matches(const struct model_job *job, int group, const char *state,
                   struct model_time now);
int model_count_in(const struct model_queue *queue, int group, enum model_state state);
int model_count(const struct model_queue *queue, enum model_state state);

/* Whether the queue is ordered and the group has an open run. */
bool model_waits_for_run(const struct model_queue *queue, int group);

void model_pause(struct model_limits *limits, int64_t until_ms);

/* The groups may now stand in any order. */
void model_forget_line(struct model_queue *queue);

void model_define(struct model_job *job, struct model_definition definition);
void model_wait(struct model_job *job, int64_t until_ms);
void model_move_run(struct model_job *job, int64_t due_ms);
void model_retry(struct model_job *job, int64_t now_ms);
void model_end_run(const struct model_queue *queue, struct model_job *job, bool failed,
                   int64_t at_ms);

/* The retry waits for the job's backoff if `delay_ms` is 0. */
void model_fail_attempt(const struct model_queue *queue, struct model_job *job, int64_t at_ms,
                        int64_t delay_ms);

/* Puts the latest delivery in the history, and takes it out again if it is there as a lapse. */
void model_note_ending(struct model_job *job, enum model_outcome outcome, int64_t ended_ms,
                       int text);
void model_forget_lapse(struct model_job *job);

/* These two do nothing before their time. */
void model_lapse(const struct model_queue *queue, struct model_job *job, struct model_time now);
void model_drop_dead(const struct model_queue *queue, struct model_job *job, struct model_time now);

/* Both, for each job. */
void model_pass_time(struct model_queue *queue, struct model_time now);

/* What start-up does. */
void model_restart(struct model *model, struct model_time now);
