/*
 * The store: a core and the log that it lives in.
 *
 * The core's records gather in the open batch while the batch before it is being committed, so any
 * number of clients share one sync. Like the core, the store is handed the time.
 */
#pragma once

#include "base/histogram.h"
#include "store/compaction.h"
#include "store/timeline.h"

struct store {
    struct core *core;
    struct log *log; /* borrowed */
    struct space space;
    struct compaction compaction;
    struct timeline timeline;
    struct stamp stamp; /* of the last batch read, if core->batch is above 0 */
    struct buffer sealed;
    struct elapsed sealed_at;
    int64_t last_commit_us; /* how long the latest batch took */
    struct histogram commit_times;
    bool loading;
    bool needs_stamp; /* a batch must be written even if there are no records */
    bool simulated;   /* time is the test clock's, and does not pass while a batch is committed */
    int64_t asked_bytes;  /* the most room that a command has waited for in this turn */
    int64_t wanted_bytes; /* what the log was last asked to keep */
};

enum write_kind {
    WRITE_WORK,  /* taking, answering and managing */
    WRITE_GROWTH /* a new job */
};

enum admission {
    ADMIT_NOW,
    ADMIT_LATER, /* ask again when the log's status has changed */
    ADMIT_FULL
};

/* Takes over a new core. */
struct store *store_new(struct core *core, struct log *log);

/* Close the log first: it may be writing the store's memory. */
void store_free(struct store *store);

/* Replays one batch, from anywhere. The store needs no log for this. */
bool store_replay(struct store *store, const struct log_batch *batch, struct failure *failure);

/*
 * Replays a slice of the log. LOG_BATCH means that there is more. After LOG_RESET the store is
 * loading again with a new core, so the old one must have no waiter left.
 */
enum log_read store_load_step(struct store *store, struct failure *failure);

/* After LOG_END: gets the log ready to be written to. */
bool store_start(struct store *store, struct failure *failure);

/* Then sets the time, which ends loading. */
void store_resume(struct store *store, struct clock_reading reading);

void store_set_uptime(struct store *store, int64_t uptime_us);

/* As store_set_uptime, when the wall clock may have been set. True if it had. */
bool store_set_clocks(struct store *store, struct clock_reading reading);

/* Takes in the log's new status. False if the log has failed. */
bool store_poll(struct store *store, struct failure *failure);

/* Whether a command that logs up to `bytes` may run. */
enum admission store_admit(struct store *store, enum write_kind kind, size_t bytes);

/* Does a slice of what time has brought about, and a slice of compaction. */
void store_work(struct store *store);

/* Ends a turn: starts to commit the open batch, unless one is in flight. */
void store_flush(struct store *store);

/* How long until store_work has something to do, as catch_up_wait_us. */
int64_t store_wait_us(const struct store *store);

/*
 * Whether a batch waits behind a commit that is about to end. The loop then stays awake, since
 * being woken can take as long as a quick disk's sync.
 */
bool store_is_about_to_commit(const struct store *store);

/* The batch that must be committed before anything that the core shows now may be told. */
uint64_t store_horizon(const struct store *store);

static inline uint64_t store_committed(const struct store *store)
{
    return store->space.log.committed;
}
