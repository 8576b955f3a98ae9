#include "log/postgres/log_thread.h"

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

void log_thread_note_trouble(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;

    shared_lock(shared);
    if (!shared->log_thread_troubled && !shared->resigning)
        report(REPORT_WARNING, "waiting for %s: %s", shared->place, thread->database.failure.text);
    shared->log_thread_troubled = true;
    shared_announce(shared);
    if (!shared->resigning)
        shared_wait(shared, &shared->for_log_thread, RETRY_US);
    shared_unlock(shared);
}

void log_thread_note_failure(struct log_thread *thread, int64_t patience_us)
{
    struct database *database = &thread->database;
    bool is_locked = strcmp(database->state, LOCK_NOT_AVAILABLE) == 0;

    if (is_locked)
        fail(&database->failure, "another session's commit holds the shard's row; is a "
                                 "synchronous standby of the database up?");
    log_thread_note_trouble(thread);
    if (!is_locked)
        return;

    g_autoptr(PGresult) evicted = database_run(
        database, evict_holder, PARAMETERS(NUMBER(database->options->shard)), patience_us);

    if (evicted && PQntuples(evicted) > 0)
        report(REPORT_WARNING, "ended a database session that kept the shard's row locked");
}

PGresult *log_thread_ask(struct log_thread *thread, const char *sql,
                         const struct parameter *parameters, int64_t patience_us)
{
    PGresult *result = database_run(&thread->database, sql, parameters, patience_us);

    if (!result)
        log_thread_note_failure(thread, patience_us);
    return result;
}

void log_thread_note_success(struct log_thread *thread)
{
    if (!thread->shared->log_thread_troubled)
        return;
    report(REPORT_NOTICE, "the database answers again");
    thread->shared->log_thread_troubled = false;
    shared_announce(thread->shared);
}

void log_thread_note_version(struct log_thread *thread, unsigned version)
{
    struct shared_state *shared = thread->shared;

    if (version == shared->cluster.format)
        return;
    if (version < TABLES_VERSION)
        report(REPORT_NOTICE,
               "the tables have version %u. Once every node runs this release, 'delayq-server "
               "upgrade' with the nodes' settings raises them to %d",
               version, TABLES_VERSION);
    else if (shared->cluster.format)
        report(REPORT_NOTICE, "the tables have been raised to version %u", version);
    shared->cluster.format = version;
}

void log_thread_start_over(struct log_thread *thread, const char *cause)
{
    struct shared_state *shared = thread->shared;

    report(REPORT_WARNING, "%s; loading the jobs again", cause);
    *thread = (struct log_thread){shared, thread->database, .random = thread->random};
    shared_lock(shared);
    shared->cluster.leads = shared->cluster.warm = false;
    shared->cluster.serves_until_us = 0;
    shared->batch = NO_BYTES;
    shared->must_reset = true;
    batch_sizes_trim(&shared->sizes, UINT64_MAX);
    shared_note_new_leader(shared);
    shared_unlock(shared);
    shared_announce(shared);
}

static void prepare_tables(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;
    enum schema_state state = schema_prepare(&thread->database, random_next(&thread->random) | 1);

    if (state == SCHEMA_LATER)
        log_thread_note_trouble(thread);
    shared_lock(shared);
    if (state == SCHEMA_REFUSED)
        shared_fail(shared, thread->database.failure.text);
    shared->has_tables = state == SCHEMA_READY;
    shared_note_new_leader(shared);
    shared_unlock(shared);
}

void *log_thread_run(void *argument)
{
    struct shared_state *shared = argument;
    struct log_thread thread = {shared,
                                {&shared->options, true, .interrupt = shared->interrupt},
                                .random = {shared->options.seed}};

    shared_lock(shared);
    while (!shared->resigning && !shared->failed) {
        void (*step)(struct log_thread *) = !shared->has_tables ? prepare_tables
                                            : thread.has_won    ? leader_step
                                                                : standby_step;

        shared_unlock(shared);
        step(&thread);
        shared_lock(shared);
    }
    shared->cluster.serves_until_us = 0;
    shared_unlock(shared);
    leader_resign(&thread);
    database_close(&thread.database);
    shared_lock(shared);
    shared->log_thread_done = true;
    pthread_cond_broadcast(&shared->for_maintenance);
    shared_unlock(shared);
    return NULL;
}
