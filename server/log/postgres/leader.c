/*
 * The leader's work. Each statement is an UPDATE of the shard's row that holds only for this
 * leader, and so is fenced: a plain SELECT would not see a claim that commits meanwhile. Each one
 * that succeeds renews the lease.
 */
#include "log/postgres/keeper.h"

#include "base/clock.h"

#include <inttypes.h>

#define LOOP_POLL_US MILLISECONDS(10)

enum {
    BEATS_IN_A_LEASE = 6,

    /* A large batch gets a longer lease, as if the database took this many bytes a microsecond. */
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
static const char beat[] = RENEW IF_MINE IF_SAFE " RETURNING last_batch, last_hash";

static const char append_batch[] =
    "WITH fence AS (" RENEW ", last_batch = $7 + 1, last_hash = $9" IF_MINE IF_SAFE IF_AT_END
    " RETURNING shard, last_batch)"
    " INSERT INTO delayq_batches (shard, number, previous_hash, hash, body)"
    " SELECT shard, last_batch, $8, $9, $10 FROM fence RETURNING true";

/* The janitor deletes the rows later. A statement that was given up on may yet arrive, late. */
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
    int64_t lease_us;
};

#define RENEWAL(keeper, renewal)                                                                   \
    NUMBER((keeper)->desk->options.shard), NUMBER((keeper)->epoch), NUMBER((keeper)->token),       \
        NUMBER((renewal).asked_at_us + (keeper)->clock_offset_us), NUMBER((renewal).lease_us),     \
        NUMBER((keeper)->desk->options.require_sync)

static int64_t end_of(struct renewal renewal)
{
    return renewal.asked_at_us + renewal.lease_us - renewal.lease_us / DRIFT_PARTS;
}

/* The rest are called with the lock, and let go of it around statements. */

/* A shorter lease holds from the moment that it is asked for. */
static struct renewal begin_renewal(struct desk *desk)
{
    size_t bytes = desk->batch.size > LARGE_BATCH_BYTES ? desk->batch.size : 0;
    struct renewal renewal = {desk_now_us(desk),
                              desk->options.timeout_us + (int64_t)bytes / SLOWEST_BYTES_PER_US};

    desk->cluster.serves_until_us = MIN(desk->cluster.serves_until_us, end_of(renewal));
    return renewal;
}

/* Called without the lock. */
static bool is_replicated(struct keeper *keeper, const PGresult *check)
{
    int64_t loaded_before = keeper->settings_loaded_at;
    const char *lack = !result_number(check, 0, 1)   ? NO_REPLICATION
                       : !result_number(check, 0, 2) ? "no synchronous standby connected"
                                                     : NULL;

    keeper->settings_loaded_at = result_number(check, 0, 0);
    if (lack) {
        fail(&keeper->database.failure, "it has %s", lack);
        keeper_note_trouble(keeper);
    }
    return !lack && keeper->settings_loaded_at == loaded_before;
}

/* Gives the result only if the statement passed the fence and is surely replicated. */
static PGresult *renew(struct keeper *keeper, struct renewal renewal, const char *sql,
                       const struct parameter *parameters)
{
    struct database *database = &keeper->database;

    desk_unlock(keeper->desk);

    g_autoptr(PGresult) check = NULL;
    g_autoptr(PGresult) result =
        database->options->require_sync
            ? database_run_checked(database, sql, parameters,
                                   keeper->in_doubt ? check_standby : check_settings, &check,
                                   renewal.lease_us)
            : database_run(database, sql, parameters, renewal.lease_us);

    if (!result)
        keeper_note_failure(keeper, renewal.lease_us);
    else if (database->warned)
        keeper_note_trouble(keeper);
    keeper->in_doubt = !result || database->warned || PQntuples(result) == 0 ||
                       (check && !is_replicated(keeper, check));
    desk_lock(keeper->desk);
    return keeper->in_doubt ? NULL : g_steal_pointer(&result);
}

static void finish_renewal(struct keeper *keeper, struct renewal renewal)
{
    keeper_note_success(keeper);
    keeper->beaten_at_us = renewal.asked_at_us;
    keeper->leased_us = renewal.lease_us;
    keeper->desk->cluster.serves_until_us = end_of(renewal);
    keeper->desk->renewal_unseen = keeper->has_news = true;
}

static void note_commit(struct keeper *keeper, uint64_t hash)
{
    struct desk *desk = keeper->desk;

    keeper->last_hash = hash;
    desk->committed = desk->cluster.newest_batch = desk->cluster.read_batch = ++keeper->last_batch;
    ledger_add(&desk->ledger, keeper->last_batch, desk->batch.size);
    desk->batch = NO_BYTES;
}

/* Until its first heartbeat is replicated, a winner has confirmed nothing and need not stop. */
static void face_rewind(struct keeper *keeper)
{
    struct failure failure;

    if (!keeper->desk->cluster.leads) {
        desk_unlock(keeper->desk);
        keeper_start_over(keeper, "the database has gone back to before this node's claim");
        desk_lock(keeper->desk);
        return;
    }
    fail(&failure,
         "it has lost changes that this node had confirmed, up to batch %" PRIu64
         ", as after a restore or a failover to a replica that was behind. A node that is started "
         "now goes on from what is left",
         keeper->last_batch);
    keeper->desk->cluster.serves_until_us = 0;
    desk_fail(keeper->desk, failure.text);
}

/* After a heartbeat that did not succeed. */
static void find_out_why(struct keeper *keeper)
{
    struct desk *desk = keeper->desk;

    desk_unlock(desk);

    g_autoptr(PGresult) holder =
        keeper->database.connection
            ? keeper_ask(keeper, read_holder, PARAMETERS(NUMBER(desk->options.shard)),
                         desk->options.timeout_us)
            : NULL;
    bool is_known = holder && PQntuples(holder) > 0;
    bool is_rewound = is_known && (uint64_t)result_number(holder, 0, 0) < keeper->epoch;
    bool may_go_on = is_known && (uint64_t)result_number(holder, 0, 0) == keeper->epoch &&
                     result_number(holder, 0, 2);

    if (is_known && !is_rewound && (uint64_t)result_number(holder, 0, 1) != keeper->token) {
        keeper_start_over(keeper, "another node has taken over");
    } else if (holder && !is_rewound && !may_go_on) {
        fail(&keeper->database.failure,
             is_known ? "it has " NO_REPLICATION : "the shard's row in delayq_shards is gone");
        keeper_note_trouble(keeper);
    }
    desk_lock(desk);
    if (is_rewound)
        face_rewind(keeper);
}

/* A heartbeat, which also settles what has become of a batch whose answer was lost. */
static void send_beat(struct keeper *keeper)
{
    struct desk *desk = keeper->desk;
    struct renewal renewal = begin_renewal(desk);
    g_autoptr(PGresult) row = renew(keeper, renewal, beat, PARAMETERS(RENEWAL(keeper, renewal)));

    if (!row) {
        find_out_why(keeper);
        return;
    }

    uint64_t number = (uint64_t)result_number(row, 0, 0);
    uint64_t hash = (uint64_t)result_number(row, 0, 1);

    if (desk->batch.data && number == keeper->last_batch + 1 &&
        hash == batch_hash(keeper->last_hash, desk->batch))
        note_commit(keeper, hash);
    if (number != keeper->last_batch || hash != keeper->last_hash) {
        face_rewind(keeper);
        return;
    }
    if (!desk->cluster.leads) {
        desk->cluster.leads = true;
        desk->cluster.clock_offset_us = keeper->clock_offset_us;
        desk->committed = number;
        desk_note_new_leader(desk);
    }
    finish_renewal(keeper, renewal);
}

static void send_batch(struct keeper *keeper)
{
    struct bytes batch = keeper->desk->batch;
    struct renewal renewal = begin_renewal(keeper->desk);

    /* Standbys see a longer lease only once it is committed, so it goes ahead. */
    if (renewal.lease_us > keeper->leased_us) {
        send_beat(keeper);
        return;
    }

    uint64_t hash = batch_hash(keeper->last_hash, batch);
    g_autoptr(PGresult) row =
        renew(keeper, renewal, append_batch,
              PARAMETERS(RENEWAL(keeper, renewal), NUMBER(keeper->last_batch),
                         NUMBER(keeper->last_hash), NUMBER(hash), BYTES(batch)));

    if (!row)
        return;
    note_commit(keeper, hash);
    finish_renewal(keeper, renewal);
}

static void send_trim(struct keeper *keeper)
{
    struct desk *desk = keeper->desk;
    uint64_t before = desk->trim_before;
    struct renewal renewal = begin_renewal(desk);
    g_autoptr(PGresult) row = renew(keeper, renewal, trim_batches,
                                    PARAMETERS(RENEWAL(keeper, renewal), NUMBER(keeper->last_batch),
                                               NUMBER(keeper->last_hash), NUMBER(before)));

    if (!row)
        return;
    desk->trimmed = before;
    ledger_trim(&desk->ledger, before);
    finish_renewal(keeper, renewal);
}

void leader_step(struct keeper *keeper)
{
    struct desk *desk = keeper->desk;

    desk_lock(desk);

    int64_t rest_us =
        keeper->beaten_at_us + desk->options.timeout_us / BEATS_IN_A_LEASE - desk_now_us(desk);
    bool is_idle = !desk->batch.data && desk->trim_before == desk->trimmed;

    /* A node whose loop is stuck serves nobody, so this thread must not keep its lease alive. */
    if (desk->renewal_unseen)
        rest_us = MAX(rest_us, LOOP_POLL_US);
    if (keeper->in_doubt || (is_idle && rest_us <= 0))
        send_beat(keeper);
    else if (desk->trim_before != desk->trimmed)
        send_trim(keeper);
    else if (desk->batch.data)
        send_batch(keeper);
    else if (!desk->resigning)
        desk_wait(desk, &desk->for_keeper, rest_us);
    desk_unlock(desk);
    if (keeper->has_news)
        desk_announce(desk);
    keeper->has_news = false;
}

void leader_resign(struct keeper *keeper)
{
    const struct postgres_options *options = &keeper->desk->options;

    if (keeper->token)
        PQclear(database_run(&keeper->database, release_shard,
                             PARAMETERS(NUMBER(options->shard), NUMBER(keeper->token)),
                             options->timeout_us));
}
