/*
 * Each statement is an UPDATE of the shard's row that holds only for this
 * leader, and so is fenced: a plain SELECT would not see a claim that commits meanwhile. Each one
 * that succeeds renews the leadership.
 */
#include "log/postgres/leader.h"

#include "base/clock.h"
#include "log/postgres/trouble.h"

#include <inttypes.h>

#define LOOP_POLL_US MILLISECONDS(10)
#define VERSION_POLL_US MILLISECONDS(500)

enum {
    HEARTBEATS_PER_TIMEOUT = 6,

    /* A large batch gets a longer timeout, as if the database took this many bytes a microsecond.
     */
    SLOWEST_BYTES_PER_US = 5,
    LARGE_BATCH_BYTES = 4 * MIB,

    /* The machine's clock and the database's may run at different rates, up to this part. */
    DRIFT_PARTS = 100
};

#define RENEW                                                                                      \
    "UPDATE delayq_shards SET heartbeat = clock_timestamp(), uptime_us = $4,"                      \
    " expires = clock_timestamp() + $5 * interval '1 microsecond'"
#define IF_MINE " WHERE shard = $1 AND epoch = $2 AND leader = $3"
#define IF_SAFE " AND ($6 = 0 OR " REPLICATES ")"
#define IF_AT_END " AND last_batch = $7 AND last_hash = $8"

/* Its commit also waits until all that came before it is replicated. */
static const char heartbeat[] =
    RENEW IF_MINE IF_SAFE " RETURNING last_batch, last_hash, " STORED_VERSION;

static const char append_batch[] =
    "WITH fence AS (" RENEW ", last_batch = $7 + 1, last_hash = $9" IF_MINE IF_SAFE IF_AT_END
    " RETURNING shard, last_batch)"
    " INSERT INTO delayq_batches (shard, number, previous_hash, hash, body)"
    " SELECT shard, last_batch, $8, $9, $10 FROM fence RETURNING true";

/* The rows are deleted later. A statement that was given up on may yet arrive, late. */
static const char trim_batches[] =
    RENEW ", first_batch = greatest(first_batch, $9)" IF_MINE IF_SAFE IF_AT_END " RETURNING true";

/*
 * Emptying synchronous_standby_names ends the wait of every commit, with no warning, and a commit
 * just after it is set again may not wait either. So a commit counts as replicated only if the
 * settings have not been loaded anew since the one before, and doubt ends only with a standby in
 * sight. A role without pg_monitor sees the standbys, but not their sync_state.
 */
#define CHECK "SELECT pg_conf_load_time(), " REPLICATES
static const char check_settings[] = CHECK ", true";
static const char check_standby[] =
    CHECK ", EXISTS (SELECT FROM pg_stat_replication"
          " WHERE coalesce(sync_state, 'sync') IN ('sync', 'quorum'))";

static const char read_holder[] =
    "SELECT epoch, leader, " REPLICATES " FROM delayq_shards WHERE shard = $1";
static const char release_shard[] =
    "UPDATE delayq_shards SET expires = clock_timestamp() WHERE shard = $1 AND leader = $2";

struct renewal {
    int64_t asked_at_us;
    int64_t timeout_us;
};

#define RENEWAL(thread, renewal)                                                                   \
    NUMBER((thread)->shared->options.shard), NUMBER((thread)->epoch), NUMBER((thread)->token),     \
        NUMBER((renewal).asked_at_us + (thread)->clock_offset_us), NUMBER((renewal).timeout_us),   \
        NUMBER((thread)->shared->options.require_sync)

static int64_t end_of(struct renewal renewal)
{
    return renewal.asked_at_us + renewal.timeout_us - renewal.timeout_us / DRIFT_PARTS;
}

/* The rest are called with the lock, and let go of it around statements. */

/* A shorter timeout holds from the moment that it is asked for. */
static struct renewal begin_renewal(struct shared_state *shared)
{
    size_t bytes = shared->batch.size > LARGE_BATCH_BYTES ? shared->batch.size : 0;
    struct renewal renewal = {shared_now_us(shared),
                              shared->options.timeout_us + (int64_t)bytes / SLOWEST_BYTES_PER_US};

    shared->cluster.serves_until_us = MIN(shared->cluster.serves_until_us, end_of(renewal));
    return renewal;
}

/* Called without the lock. */
static bool is_replicated(struct log_thread *thread, const PGresult *check)
{
    int64_t loaded_before = thread->settings_loaded_at;
    const char *lack = !result_number(check, 0, 1)   ? NO_REPLICATION
                       : !result_number(check, 0, 2) ? "no synchronous standby connected"
                                                     : NULL;

    thread->settings_loaded_at = result_number(check, 0, 0);
    if (lack) {
        fail(&thread->database.failure, "it has %s", lack);
        trouble_note(thread);
    }
    return !lack && thread->settings_loaded_at == loaded_before;
}

/* Gives the result only if the statement passed the fence and is surely replicated. */
static PGresult *renew(struct log_thread *thread, struct renewal renewal, const char *sql,
                       const struct parameter *parameters)
{
    struct database *database = &thread->database;

    shared_unlock(thread->shared);

    g_autoptr(PGresult) check = NULL;
    g_autoptr(PGresult) result =
        database->options->require_sync
            ? database_run_checked(database, sql, parameters,
                                   thread->in_doubt ? check_standby : check_settings, &check,
                                   renewal.timeout_us)
            : database_run(database, sql, parameters, renewal.timeout_us);

    if (!result)
        trouble_note_failure(thread, renewal.timeout_us);
    else if (database->warned)
        trouble_note(thread);
    thread->in_doubt = !result || database->warned || PQntuples(result) == 0 ||
                       (check && !is_replicated(thread, check));
    shared_lock(thread->shared);
    return thread->in_doubt ? NULL : g_steal_pointer(&result);
}

static void finish_renewal(struct log_thread *thread, struct renewal renewal)
{
    trouble_note_end(thread);
    thread->renewed_at_us = renewal.asked_at_us;
    thread->granted_timeout_us = renewal.timeout_us;
    thread->shared->cluster.serves_until_us = end_of(renewal);
    thread->shared->renewal_unseen = thread->has_news = true;
}

static void note_commit(struct log_thread *thread, uint64_t hash)
{
    struct shared_state *shared = thread->shared;

    thread->last_hash = hash;
    shared->committed = shared->cluster.newest_batch = shared->cluster.read_batch =
        ++thread->last_batch;
    batch_sizes_add(&shared->sizes, thread->last_batch, shared->batch.size);
    shared->batch = NO_BYTES;
}

/* Until its first heartbeat is replicated, a winner has confirmed nothing and need not stop. */
static void handle_rewind(struct log_thread *thread)
{
    struct failure failure;

    if (!thread->shared->cluster.leads) {
        shared_unlock(thread->shared);
        log_thread_start_over(thread, "the database has gone back to before this node's claim");
        shared_lock(thread->shared);
        return;
    }
    fail(&failure,
         "it has lost changes that this node had confirmed, up to batch %" PRIu64
         ", as after a restore or a failover to a replica that was behind. A node that is started "
         "now goes on from what is left",
         thread->last_batch);
    thread->shared->cluster.serves_until_us = 0;
    shared_fail(thread->shared, failure.text);
}

/* After a heartbeat that did not succeed. */
static void find_out_why(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;

    shared_unlock(shared);

    g_autoptr(PGresult) holder =
        thread->database.connection
            ? ask_or_note_trouble(thread, read_holder, PARAMETERS(NUMBER(shared->options.shard)),
                                  shared->options.timeout_us)
            : NULL;
    bool is_known = holder && PQntuples(holder) > 0;
    bool is_rewound = is_known && (uint64_t)result_number(holder, 0, 0) < thread->epoch;
    bool may_go_on = is_known && (uint64_t)result_number(holder, 0, 0) == thread->epoch &&
                     result_number(holder, 0, 2);

    if (is_known && !is_rewound && (uint64_t)result_number(holder, 0, 1) != thread->token) {
        log_thread_start_over(thread, "another node has taken over");
    } else if (holder && !is_rewound && !may_go_on) {
        fail(&thread->database.failure,
             is_known ? "it has " NO_REPLICATION : "the shard's row in delayq_shards is gone");
        trouble_note(thread);
    }
    shared_lock(shared);
    if (is_rewound)
        handle_rewind(thread);
}

/* A heartbeat, which also settles what has become of a batch whose answer was lost. */
static void send_heartbeat(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;
    struct renewal renewal = begin_renewal(shared);
    g_autoptr(PGresult) row =
        renew(thread, renewal, heartbeat, PARAMETERS(RENEWAL(thread, renewal)));

    if (!row) {
        find_out_why(thread);
        return;
    }

    uint64_t number = (uint64_t)result_number(row, 0, 0);
    uint64_t hash = (uint64_t)result_number(row, 0, 1);
    unsigned version = (unsigned)result_number(row, 0, 2);

    if (shared->batch.data && number == thread->last_batch + 1 &&
        hash == batch_hash(thread->last_hash, shared->batch))
        note_commit(thread, hash);

    /* If the database has lost an upgrade, the next batch may be in a format that it must not get.
     */
    if (number != thread->last_batch || hash != thread->last_hash ||
        version < shared->cluster.format) {
        handle_rewind(thread);
        return;
    }
    log_thread_note_version(thread, version);
    thread->version_read_at_us = shared_now_us(shared);
    if (!shared->cluster.leads) {
        shared->cluster.leads = true;
        shared->cluster.clock_offset_us = thread->clock_offset_us;
        shared->committed = number;
        shared_note_new_leader(shared);
    }
    finish_renewal(thread, renewal);
}

static void send_batch(struct log_thread *thread)
{
    struct bytes batch = thread->shared->batch;
    struct renewal renewal = begin_renewal(thread->shared);

    /* Standbys see a longer timeout only once it is committed, so it goes ahead. */
    if (renewal.timeout_us > thread->granted_timeout_us) {
        send_heartbeat(thread);
        return;
    }

    uint64_t hash = batch_hash(thread->last_hash, batch);
    g_autoptr(PGresult) row =
        renew(thread, renewal, append_batch,
              PARAMETERS(RENEWAL(thread, renewal), NUMBER(thread->last_batch),
                         NUMBER(thread->last_hash), NUMBER(hash), BYTES(batch)));

    if (!row)
        return;
    note_commit(thread, hash);
    finish_renewal(thread, renewal);
}

static void send_trim(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;
    uint64_t before = shared->trim_before;
    struct renewal renewal = begin_renewal(shared);
    g_autoptr(PGresult) row = renew(thread, renewal, trim_batches,
                                    PARAMETERS(RENEWAL(thread, renewal), NUMBER(thread->last_batch),
                                               NUMBER(thread->last_hash), NUMBER(before)));

    if (!row)
        return;
    shared->trimmed = before;
    batch_sizes_trim(&shared->sizes, before);
    finish_renewal(thread, renewal);
}

/* Only a heartbeat reads the version, so while it can be raised a busy leader sends them too. */
static int64_t until_version_is_due_us(const struct log_thread *thread)
{
    return thread->shared->cluster.format < TABLES_VERSION
               ? thread->version_read_at_us + VERSION_POLL_US - shared_now_us(thread->shared)
               : NEVER_US;
}

void leader_step(struct log_thread *thread)
{
    struct shared_state *shared = thread->shared;

    shared_lock(shared);

    int64_t rest_us = thread->renewed_at_us + shared->options.timeout_us / HEARTBEATS_PER_TIMEOUT -
                      shared_now_us(shared);
    bool is_idle = !shared->batch.data && shared->trim_before == shared->trimmed;

    rest_us = MIN(is_idle ? rest_us : NEVER_US, until_version_is_due_us(thread));

    /* A node whose loop is stuck serves nobody, so this thread must not send heartbeats for it. */
    if (is_idle && shared->renewal_unseen)
        rest_us = MAX(rest_us, LOOP_POLL_US);
    if (thread->in_doubt || rest_us <= 0)
        send_heartbeat(thread);
    else if (shared->trim_before != shared->trimmed)
        send_trim(thread);
    else if (shared->batch.data)
        send_batch(thread);
    else if (!shared->resigning)
        shared_wait(shared, &shared->for_log_thread, rest_us);
    shared_unlock(shared);
    if (thread->has_news)
        shared_announce(shared);
    thread->has_news = false;
}

void leader_resign(struct log_thread *thread)
{
    const struct postgres_options *options = &thread->shared->options;

    if (thread->token)
        PQclear(database_run(&thread->database, release_shard,
                             PARAMETERS(NUMBER(options->shard), NUMBER(thread->token)),
                             options->timeout_us));
}
