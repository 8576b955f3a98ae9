/*
 * The store: a core and the log that it lives in.
 *
 * The core's records gather in the open batch while the batch before it is being committed, so any
 * number of clients share one sync. Like the core, the store is handed the time.
 */
#pragma once

#include "base/histogram.h"
#include "core/core.h"
#include "log/log.h"
#include "store/clock_mapping.h"
#include "store/spill.h"

struct store;

struct store_stats {
    bool disk_full; /* new jobs are being refused, or nearly */
    bool compacting;
    uint64_t compactions;
    const struct histogram *commit_times;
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

/* Lets payloads leave memory, once there is a limit. Call before loading. The file is borrowed. */
void store_use_scratch(struct store *store, struct scratch *scratch, int64_t segment_bytes);

struct spill *store_spill(const struct store *store);

/* As spill_submit, at the end of each turn, and spill_collect. */
int64_t store_submit_transfers(struct store *store, int64_t uptime_us);
bool store_collect_transfers(struct store *store, int64_t uptime_us, struct failure *failure);

/* Close the log first: it may be writing the store's memory. */
void store_free(struct store *store);

/* Replays one batch, from anywhere. The store needs no log for this. */
bool store_replay(struct store *store, const struct log_batch *batch, struct failure *failure);

/* Whether a batch was refused since a newer version wrote it, and not for damage. */
bool store_met_newer_format(const struct store *store);

/*
 * Replays a slice of the log. LOG_BATCH means that there is more, and LOG_WAIT that it waits for
 * the log or for the scratch file. After LOG_RESET the store is
 * loading again with a new core, so the old one must have no waiter left.
 */
enum log_read store_load_step(struct store *store, struct failure *failure);

/* After LOG_END: gets the log ready to be written to. */
bool store_start(struct store *store, struct failure *failure);

/* Then sets the time, which ends loading. */
void store_resume(struct store *store, struct clock_reading reading);

void store_set_uptime(struct store *store, int64_t uptime_us);

/* As store_set_uptime, when the wall clock may have been set. Returns by how much, or 0. */
int64_t store_set_clocks(struct store *store, struct clock_reading reading);

/* Takes in the log's new status. False if the log has failed. */
bool store_poll(struct store *store, struct failure *failure);

/* Whether a command that logs up to `bytes` may run. */
enum admission store_admit(struct store *store, enum write_kind kind, size_t bytes);

/* Does a slice of what time has brought about, and a slice of compaction. */
void store_work(struct store *store);

/* Ends a turn: starts to commit the open batch, unless one is in flight. */
void store_flush(struct store *store);

/* How long until store_work has something to do, as timers_wait_us. */
int64_t store_wait_us(const struct store *store);

/* Whether a batch is in flight. */
bool store_is_committing(const struct store *store);

/*
 * Whether a batch waits behind a commit that is about to end. The loop then stays awake, since
 * being woken can take as long as a quick disk's sync.
 */
bool store_is_about_to_commit(const struct store *store);

/* The batch that must be committed before anything that the core shows now may be told. */
uint64_t store_horizon(const struct store *store);

uint64_t store_committed(const struct store *store);

/* Another after LOG_RESET, so look it up in each turn. */
struct core *store_core(const struct store *store);

/* The memory of all jobs and queues. */
int64_t store_held_bytes(const struct store *store);

/* What maxmemory counts: that, less the idle queues, which give way. */
int64_t store_memory_bytes(const struct store *store);

bool store_is_loading(const struct store *store);
const struct log_status *store_log_status(const struct store *store);
struct store_stats store_stats(const struct store *store);

/* Of the last batch that was read. All zeroes if there was none. */
const struct stamp *store_stamp(const struct store *store);

/* The source that readings of the clocks come from, and the uptime that much later than now. */
uint64_t store_clock_source(const struct store *store);
int64_t store_uptime_after(const struct store *store, int64_t wait_us);

/* Under the test clock, time does not pass while a batch is committed. */
void store_use_test_clock(struct store *store);

/* Has a batch written even if there are no records, so that the time now is on disk. */
void store_log_time(struct store *store);

/* Applies history-memory. */
void store_limit_history(struct store *store, int64_t bytes);

/* These four are the log's methods of the same names. With a log that is not shared, the last two
 * do nothing and the list is NULL. */
int store_descriptor(const struct store *store);
void store_set_sync(struct store *store, enum log_sync sync);
GArray *store_get_cluster_status(const struct store *store, struct cluster_status *cluster);
void store_resign(struct store *store);
