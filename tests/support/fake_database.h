/*
 * One shard's tables in memory, as a primary with a synchronous standby holds them.
 *
 * It knows the log's statements by their text, and applies a condition only if the text has it. So
 * a fence that is taken out of the server's SQL is gone here too.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    FAKE_PARAMETERS = 12,
    FAKE_COLUMNS = 15
};

/* A body is eight bytes, so every value is a number. */
struct fake_batch {
    const struct fake_batch *previous;
    uint64_t number;
    uint64_t previous_hash;
    uint64_t hash;
    uint64_t body;
};

/* A copy is a snapshot, since batches never change. */
struct fake_tables {
    uint64_t version;
    uint64_t epoch;
    uint64_t leader;
    int64_t expires_us;
    int64_t heartbeat_us;
    uint64_t uptime_us;
    uint64_t first_batch;
    uint64_t deleted_before;
    const struct fake_batch *newest; /* at first a batch 0, whose hash is the store's id */
};

struct fake_database {
    struct fake_tables written;
    struct fake_tables visible; /* behind while a commit waits for the standby */
    struct fake_tables replicated;
    bool is_locked; /* by that commit */
    bool is_standby_away;
    uint64_t commits;  /* that have stopped waiting, for whatever reason */
    uint64_t restarts; /* each ends all connections */
    uint64_t reloads;  /* of the settings */
    const char *ignored_condition;
    GPtrArray *batches;
};

struct fake_statement {
    const char *sql;
    uint64_t values[FAKE_PARAMETERS + 1]; /* $1 is at 1 */
};

struct fake_row {
    uint64_t values[FAKE_COLUMNS];
    int count; /* the rest are null */
};

void fake_database_init(struct fake_database *database, uint64_t version);
void fake_database_fini(struct fake_database *database);

/* Whether it must wait while the database `is_locked`. */
bool fake_statement_writes(const struct fake_statement *statement);

/* Gives an array of struct fake_row. One that changes the shard's row leaves it locked. */
GArray *fake_database_run(struct fake_database *database, const struct fake_statement *statement,
                          int64_t now_us);

/* Raises the version by a commit of its own. The database must not be locked. */
void fake_database_raise(struct fake_database *database, uint64_t version);

/* Brings the standby up to date, unless it is away, which ends the commit that waits. */
void fake_database_replicate(struct fake_database *database);

/* Ends the commit that waits, though no standby has it. */
void fake_database_stop_waiting(struct fake_database *database);

/* With `promotes`, the standby takes over and what it lacks is lost. */
void fake_database_restart(struct fake_database *database, bool promotes);

/* Finds trimmed batches too. NULL past the newest. */
const struct fake_batch *fake_tables_find(const struct fake_tables *tables, uint64_t number);
