#include "log/postgres/trouble.h"

#include "base/clock.h"
#include "base/report.h"

#define RETRY_US MILLISECONDS(100)

/*
 * A leader that froze in the middle of a statement holds its row for ever. One that waits for the
 * database's replica is left alone, since nobody else could commit either.
 */
static const char evict_holder[] =
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity, delayq_shards s"
    " WHERE s.shard = $1 AND s.expires <= clock_timestamp() AND backend_xid = s.xmax"
    " AND wait_event IS DISTINCT FROM 'SyncRep'";

void trouble_note(struct log_thread *thread)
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

void trouble_note_failure(struct log_thread *thread, int64_t patience_us)
{
    struct database *database = &thread->database;
    bool is_locked = strcmp(database->state, LOCK_NOT_AVAILABLE) == 0;

    if (is_locked)
        fail(&database->failure, "another session's commit holds the shard's row; is a "
                                 "synchronous standby of the database up?");
    trouble_note(thread);
    if (!is_locked)
        return;

    g_autoptr(PGresult) evicted = database_run(
        database, evict_holder, PARAMETERS(NUMBER(database->options->shard)), patience_us);

    if (evicted && PQntuples(evicted) > 0)
        report(REPORT_WARNING, "ended a database session that kept the shard's row locked");
}

PGresult *ask_or_note_trouble(struct log_thread *thread, const char *sql,
                              const struct parameter *parameters, int64_t patience_us)
{
    PGresult *result = database_run(&thread->database, sql, parameters, patience_us);

    if (!result)
        trouble_note_failure(thread, patience_us);
    return result;
}

void trouble_note_end(struct log_thread *thread)
{
    if (!thread->shared->log_thread_troubled)
        return;
    report(REPORT_NOTICE, "the database answers again");
    thread->shared->log_thread_troubled = false;
    shared_announce(thread->shared);
}
