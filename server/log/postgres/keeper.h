/* The keeper: the thread that follows the log, and leads it when its turn comes. */
#pragma once

#include "base/random.h"
#include "log/postgres/desk.h"

struct keeper {
    struct desk *desk;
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
    int64_t beaten_at_us;
    int64_t leased_us;
    int64_t settings_loaded_at; /* by the database, as of the latest commit */

    /* What a standby last saw of the leader. */
    uint64_t seen_leader;
    int64_t seen_uptime_us;
    int64_t seen_expiry_us; /* by this machine's clock, in case the database's is set back */
    bool saw_work;
};

void *keeper_run(void *desk);

/* Each does one thing, or waits a little for one. They are called without the lock. */
void follower_step(struct keeper *keeper);
void leader_step(struct keeper *keeper);

/* Lets another node take over at once, if this one holds the shard. */
void leader_resign(struct keeper *keeper);

/* Runs a statement. NULL after a failure, which is noted as trouble. */
PGresult *keeper_ask(struct keeper *keeper, const char *sql, const struct parameter *parameters,
                     int64_t patience_us);

/* After a statement has failed: notes the trouble, and frees the shard's row if that was why. */
void keeper_note_failure(struct keeper *keeper, int64_t patience_us);

/* Reports the database's failure, once, and waits a little. */
void keeper_note_trouble(struct keeper *keeper);

/* Reports that the trouble is over, if there was any. Called with the lock. */
void keeper_note_success(struct keeper *keeper);

/* Has the loop throw its store away, and follows from the start of the log. */
void keeper_start_over(struct keeper *keeper, const char *cause);

uint64_t batch_hash(uint64_t previous_hash, struct bytes body);
