/* What the log thread knows, in either role: its place in the log, its claim, and the version. */
#pragma once

#include "base/random.h"
#include "log/postgres/shared_state.h"
#include "log/postgres/version.h"

struct log_thread {
    struct shared_state *shared;
    struct database database;
    struct random random;

    uint64_t last_batch; /* that it has fetched or committed; 0 before the first */
    uint64_t last_hash;

    uint64_t token; /* new for each claim, and in the shard's row while that one holds */
    uint64_t epoch;
    int64_t clock_offset_us;
    bool has_won;  /* its claim holds, and it has fetched all */
    bool in_doubt; /* of what the database has committed, or has replicated */
    bool has_news; /* for the loop */
    int64_t renewed_at_us;
    int64_t version_read_at_us;
    int64_t granted_timeout_us;
    int64_t settings_loaded_at; /* by the database, as of the latest commit */

    /* What a standby last saw of the leader. */
    uint64_t seen_leader;
    int64_t seen_uptime_us;
    int64_t seen_expiry_us; /* by this machine's clock, in case the database's is set back */
    bool saw_work;
};

/* Takes in the version of the tables. Called with the lock. */
void log_thread_note_version(struct log_thread *thread, unsigned version);

/* Has the loop throw its store away, and follows from the start of the log. */
void log_thread_start_over(struct log_thread *thread, const char *cause);

uint64_t batch_hash(uint64_t previous_hash, struct bytes body);
