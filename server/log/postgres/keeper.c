#include "log/postgres/keeper.h"

#include "base/clock.h"
#include "base/report.h"
#include "log/postgres/schema.h"

#include <xxhash.h>

#define RETRY_US MILLISECONDS(100)

/*
 * A leader that froze in the middle of a statement holds its row for ever. One that waits for the
 * database's replica is left alone, since nobody else could commit either.
 */
static const char evict_holder[] =
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity, delayq_shards s"
    " WHERE s.shard = $1 AND s.expires <= clock_timestamp() AND backend_xid = s.xmax"
    " AND wait_event IS DISTINCT FROM 'SyncRep'";

uint64_t batch_hash(uint64_t previous_hash, struct bytes body)
{
    return XXH3_64bits_withSeed(body.data, body.size, previous_hash);
}

void keeper_note_trouble(struct keeper *keeper)
{
    struct desk *desk = keeper->desk;

    desk_lock(desk);
    if (!desk->keeper_troubled && !desk->resigning)
        report(REPORT_WARNING, "waiting for %s: %s", desk->place, keeper->database.failure.text);
    desk->keeper_troubled = true;
    desk_announce(desk);
    if (!desk->resigning)
        desk_wait(desk, &desk->for_keeper, RETRY_US);
    desk_unlock(desk);
}

void keeper_note_failure(struct keeper *keeper, int64_t patience_us)
{
    struct database *database = &keeper->database;
    bool is_locked = strcmp(database->state, LOCK_NOT_AVAILABLE) == 0;

    if (is_locked)
        fail(&database->failure, "another session's commit holds the shard's row; is a "
                                 "synchronous standby of the database up?");
    keeper_note_trouble(keeper);
    if (!is_locked)
        return;

    g_autoptr(PGresult) evicted = database_run(
        database, evict_holder, PARAMETERS(NUMBER(database->options->shard)), patience_us);

    if (evicted && PQntuples(evicted) > 0)
        report(REPORT_WARNING, "ended a database session that kept the shard's row locked");
}

PGresult *keeper_ask(struct keeper *keeper, const char *sql, const struct parameter *parameters,
                     int64_t patience_us)
{
    PGresult *result = database_run(&keeper->database, sql, parameters, patience_us);

    if (!result)
        keeper_note_failure(keeper, patience_us);
    return result;
}

void keeper_note_success(struct keeper *keeper)
{
    if (!keeper->desk->keeper_troubled)
        return;
    report(REPORT_NOTICE, "the database answers again");
    keeper->desk->keeper_troubled = false;
    desk_announce(keeper->desk);
}

void keeper_start_over(struct keeper *keeper, const char *cause)
{
    struct desk *desk = keeper->desk;

    report(REPORT_WARNING, "%s; loading the jobs again", cause);
    *keeper = (struct keeper){desk, keeper->database, .random = keeper->random};
    desk_lock(desk);
    desk->cluster.leads = desk->cluster.warm = false;
    desk->cluster.serves_until_us = 0;
    desk->batch = NO_BYTES;
    desk->must_reset = true;
    ledger_trim(&desk->ledger, UINT64_MAX);
    desk_note_new_leader(desk);
    desk_unlock(desk);
    desk_announce(desk);
}

static void prepare_tables(struct keeper *keeper)
{
    struct desk *desk = keeper->desk;
    enum schema_state state = schema_prepare(&keeper->database, random_next(&keeper->random) | 1);

    if (state == SCHEMA_LATER)
        keeper_note_trouble(keeper);
    desk_lock(desk);
    if (state == SCHEMA_REFUSED)
        desk_fail(desk, keeper->database.failure.text);
    desk->has_tables = state == SCHEMA_READY;
    desk_note_new_leader(desk);
    desk_unlock(desk);
}

void *keeper_run(void *argument)
{
    struct desk *desk = argument;
    struct keeper keeper = {
        desk, {&desk->options, true, .interrupt = desk->interrupt}, .random = {desk->options.seed}};

    desk_lock(desk);
    while (!desk->resigning && !desk->failed) {
        void (*step)(struct keeper *) = !desk->has_tables ? prepare_tables
                                        : keeper.has_won  ? leader_step
                                                          : follower_step;

        desk_unlock(desk);
        step(&keeper);
        desk_lock(desk);
    }
    desk->cluster.serves_until_us = 0;
    desk_unlock(desk);
    leader_resign(&keeper);
    database_close(&keeper.database);
    desk_lock(desk);
    desk->keeper_done = true;
    pthread_cond_broadcast(&desk->for_janitor);
    desk_unlock(desk);
    return NULL;
}
