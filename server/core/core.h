/*
 * The core: every queue and job, as a pure state machine.
 *
 * It makes no system call and reads no clock. Its owner sets the time, calls the operations in
 * this directory, and takes away the records that they leave in `records`. Replaying those records
 * into a new core gives the same jobs again.
 */
#pragma once

#include "base/buffer.h"
#include "base/heap.h"
#include "base/random.h"
#include "base/table.h"
#include "core/status.h"
#include "cron/zone.h"

/* Counts since start-up. */
enum total {
    TOTAL_ENQUEUED,
    TOTAL_DELIVERED,
    TOTAL_ACKED,
    TOTAL_FAILED,
    TOTAL_EXPIRED,
    TOTAL_MISSED,
    TOTALS
};

struct core {
    struct now now;
    struct elapsed stepped_at; /* when the wall clock was last set */
    struct zones *zones;       /* borrowed */
    struct payloads *payloads; /* borrowed; NULL if none can live apart */
    struct random random;
    uint64_t hash_key;
    uint64_t last_serial;
    bool serial_is_fresh; /* no earlier life of this store can have used the serials to come */
    bool draining;        /* nothing is delivered */

    /* The owner keeps these up to date. */
    struct buffer records;
    unsigned format;       /* that they are written in */
    uint64_t batch;        /* the number that `records` will be logged under */
    uint64_t committed;    /* the newest batch whose deliveries have been sent */
    size_t batch_limit;    /* no new work starts once `records` is this long */
    size_t room_limit;     /* and work that can stop early does so here */
    size_t promised_bytes; /* of the room, to commands that have still to write their records */
    size_t history_leeway; /* by which history may pass the room, while more is on its way */
    bool disk_full;
    int64_t history_limit; /* in bytes */
    int64_t memory_limit;  /* past which idle queues are forgotten early; 0 for none */

    struct table queues;
    GTree *queue_names; /* the same queues, in order */
    size_t kept_queues; /* those that count towards max-queues */
    struct table profiles;
    struct table receipts;
    struct table families;

    struct heap deadlines[CLOCKS]; /* queues, by the earliest thing that may happen in each */
    GQueue behind;                 /* queues that are catching up, in turn */
    GQueue idle;                   /* queues that may be forgotten, longest idle first */
    GQueue sweeps;                 /* queues that have one under way */
    GQueue released;               /* families whose children are to go on alone */
    GQueue cancelled;              /* and those whose children are to be removed */
    GQueue fetching;               /* queues whose first waiter waits for a payload to be read */
    struct heap looks;             /* queues, by when to read ahead for their delayed jobs */
    size_t steps;                  /* of catching up, since start-up */
    size_t release_steps;          /* that are left for this turn */

    struct heap servable; /* queues that may have a job for a waiter, by its arrival */
    struct heap timeouts; /* waiters */
    size_t waiters;
    uint64_t sequence; /* orders waiters' arrivals, and queues' deliveries for FAIR */

    int64_t jobs[JOB_STATES];
    int64_t jobs_lacking_zone;
    int64_t totals[TOTALS];
    int64_t memory_bytes;
    int64_t idle_bytes;           /* of that, in the idle queues */
    int64_t inline_payload_bytes; /* and in payloads that payload-memory would set apart */
    int64_t history_bytes;        /* which memory_bytes leaves out, as it does payloads apart */
    int64_t live_bytes;           /* at least what it would take to log every job and queue again */
};

/* The hash key must not be guessable from the seed, which shows in receipts. */
struct core *core_new(struct zones *zones, uint64_t seed, uint64_t hash_key);

/* There must be no waiter left. */
void core_free(struct core *core);

uint64_t core_next_serial(struct core *core);
int64_t core_job_count(const struct core *core);

/* What is held against maxmemory. Idle queues are not, since they go when their room is needed. */
int64_t core_needed_bytes(const struct core *core);

static inline bool core_has_room(const struct core *core)
{
    return core->records.size < core->batch_limit;
}

/* Keeps room in the log from work that can stop early, until it is released. */
static inline void core_promise_room(struct core *core, size_t bytes)
{
    core->promised_bytes += bytes;
}

static inline void core_release_room(struct core *core, size_t bytes)
{
    core->promised_bytes -= MIN(core->promised_bytes, bytes);
}

/* Whether work that can stop early may write another record. */
static inline bool core_can_log(const struct core *core)
{
    return core->records.size + core->promised_bytes < core->room_limit;
}
