#include "log/postgres/maintenance_thread.h"

#include "base/clock.h"
#include "base/report.h"
#include "log/postgres/shared_state.h"
#include "log/postgres/version.h"

#define ROUND_US MILLISECONDS(250)

/* A node is listed as alive for this long after it has signed in. */
#define PRESENCE_US SECONDS(3)

/* An earlier process at this address explains one, and a rewound database another. */
enum {
    CLASHES_BEFORE_WARNING = 3
};

/* Says whether another process has signed in under this name since this one did. */
static const char sign_in[] =
    "WITH forgotten AS (DELETE FROM delayq_nodes"
    "  WHERE expires < now() - interval '1 hour' AND (host, port) <> ($1, $2)),"
    " earlier AS (SELECT token FROM delayq_nodes WHERE (host, port) = ($1, $2))"
    " INSERT INTO delayq_nodes (host, port, shard, last_batch, expires, token)"
    " VALUES ($1, $2, $3, $4, now() + $5 * interval '1 microsecond', $6)"
    " ON CONFLICT (host, port) DO UPDATE"
    " SET shard = $3, last_batch = $4, expires = excluded.expires, token = $6"
    " RETURNING EXISTS (SELECT FROM earlier WHERE token <> $6)";

/* By shard, and its leader first. */
static const char list_nodes[] =
    "SELECT shard, true, expires > now(), host, port, epoch, last_batch"
    " FROM delayq_shards WHERE host IS NOT NULL"
    " UNION ALL SELECT shard, false, true, n.host, n.port, epoch, n.last_batch"
    " FROM delayq_nodes n JOIN delayq_shards s USING (shard)"
    " WHERE n.expires > now() AND (n.host, n.port) IS DISTINCT FROM (s.host, s.port)"
    " ORDER BY 1, 2 DESC, 4, 5";

/* A commit holds the shard's row while it waits. The nodes share a role, so each can see it. */
static const char find_slow_commit[] =
    "SELECT wait_event = 'SyncRep' FROM pg_stat_activity, delayq_shards s"
    " WHERE s.shard = $1 AND backend_xid = s.xmax"
    " AND xact_start < now() - $2 * interval '1 microsecond'";

/* Rows before the committed trim point are garbage whoever deletes them, so this has no fence. */
static const char delete_trimmed[] =
    "WITH deleted AS (DELETE FROM delayq_batches WHERE shard = $1 AND number = ANY (ARRAY("
    "  SELECT number FROM delayq_batches WHERE shard = $1 AND number > $2"
    "  AND number < (SELECT first_batch FROM delayq_shards WHERE shard = $1)"
    "  ORDER BY number LIMIT 200)) RETURNING number)"
    " SELECT max(number) FROM deleted";

struct maintenance {
    struct shared_state *shared;
    struct database database;
    int64_t signed_in_at_us;
    int64_t listed_at_us;
    int64_t deleted_batch; /* the search starts here, past the index's dead entries */
    int64_t clashes;
    bool troubled;
};

static PGresult *run(struct maintenance *maintenance, const char *sql,
                     const struct parameter *parameters)
{
    return database_run(&maintenance->database, sql, parameters,
                        maintenance->shared->options.timeout_us);
}

static GArray *peers_in(const PGresult *rows)
{
    GArray *peers = g_array_new(false, false, sizeof(struct peer_node));

    for (int row = 0; row < PQntuples(rows); row++) {
        struct peer_node peer = {.shard = (int)result_number(rows, row, 0),
                                 .leads = result_number(rows, row, 1),
                                 .alive = result_number(rows, row, 2),
                                 .port = (int)result_number(rows, row, 4),
                                 .epoch = (uint64_t)result_number(rows, row, 5),
                                 .batch = (uint64_t)result_number(rows, row, 6)};

        g_strlcpy(peer.host, result_bytes(rows, row, 3).data, sizeof peer.host);
        g_array_append_val(peers, peer);
    }
    return peers;
}

static void announce_self(struct maintenance *maintenance, uint64_t last_batch)
{
    const struct postgres_options *options = &maintenance->shared->options;
    g_autoptr(PGresult) clash =
        run(maintenance, sign_in,
            PARAMETERS(TEXT(options->host), NUMBER(options->port), NUMBER(options->shard),
                       NUMBER(last_batch), NUMBER(PRESENCE_US), NUMBER(node_token(options->seed))));

    if (clash && result_number(clash, 0, 0) && ++maintenance->clashes == CLASHES_BEFORE_WARNING)
        report(REPORT_WARNING,
               "another node also announces %s port %d, so clients cannot find the leader. Give "
               "each node an announce of its own",
               options->host, options->port);
}

static void watch_commits(struct maintenance *maintenance)
{
    struct shared_state *shared = maintenance->shared;
    g_autoptr(PGresult) slow = run(maintenance, find_slow_commit,
                                   PARAMETERS(NUMBER(shared->options.shard), NUMBER(LOG_STALL_US)));

    if (!slow)
        return;

    const char *stall = PQntuples(slow) == 0        ? NULL
                        : result_number(slow, 0, 0) ? "the database waits for a synchronous standby"
                                                    : "the database does not finish a commit";

    shared_lock(shared);

    const char *before = shared->slow_commit;

    shared->slow_commit = stall;
    shared_unlock(shared);
    if (stall && !before)
        report(REPORT_WARNING, "nothing has been committed for %d s: %s",
               (int)(LOG_STALL_US / SECONDS(1)), stall);
    else if (before && !stall)
        report(REPORT_NOTICE, "the database's slow commit has ended");
}

static void note_outcome(struct maintenance *maintenance, bool listed)
{
    shared_lock(maintenance->shared);

    bool resigning = maintenance->shared->resigning;

    shared_unlock(maintenance->shared);
    if (!listed && !maintenance->troubled && !resigning)
        report(REPORT_WARNING, "cannot list the nodes, so clients are not redirected: %s",
               maintenance->database.failure.text);
    else if (listed && maintenance->troubled)
        report(REPORT_NOTICE, "the nodes are listed again");
    maintenance->troubled = !listed;
}

static void refresh_peers(struct maintenance *maintenance, uint64_t last_batch)
{
    struct shared_state *shared = maintenance->shared;
    const struct postgres_options *options = &shared->options;

    maintenance->listed_at_us = shared_now_us(shared);
    if (maintenance->listed_at_us >= maintenance->signed_in_at_us + PRESENCE_US / 4) {
        maintenance->signed_in_at_us = maintenance->listed_at_us;
        announce_self(maintenance, last_batch);
        if (maintenance->database.connection)
            watch_commits(maintenance);
    }

    g_autoptr(PGresult) rows = run(maintenance, list_nodes, no_parameters);

    note_outcome(maintenance, rows != NULL);
    if (!rows)
        return;
    shared_lock(shared);
    g_array_unref(shared->peers);
    shared->peers = peers_in(rows);
    shared->cluster.informed_until_us =
        maintenance->listed_at_us + MAX(options->timeout_us, 4 * ROUND_US);
    shared_unlock(shared);
    shared_announce(shared);
}

/* Returns whether there may be more. */
static bool delete_some(struct maintenance *maintenance)
{
    g_autoptr(PGresult) result = run(
        maintenance, delete_trimmed,
        PARAMETERS(NUMBER(maintenance->shared->options.shard), NUMBER(maintenance->deleted_batch)));
    int64_t deleted = result ? result_number(result, 0, 0) : 0;

    maintenance->deleted_batch = result ? MAX(maintenance->deleted_batch, deleted) : 0;
    return deleted > 0;
}

void *maintenance_run(void *argument)
{
    struct shared_state *shared = argument;
    struct maintenance maintenance = {
        shared, .database = {&shared->options, .interrupt = shared->interrupt}};

    shared_lock(shared);
    while (!shared->log_thread_done) {
        struct cluster_status cluster = shared->cluster;
        bool works = shared->has_tables;
        bool is_due =
            shared->peers_changed || shared_now_us(shared) >= maintenance.listed_at_us + ROUND_US;

        shared->peers_changed = false;
        shared_unlock(shared);
        if (works && is_due)
            refresh_peers(&maintenance, cluster.read_batch);
        maintenance.deleted_batch = cluster.leads ? maintenance.deleted_batch : 0;

        bool has_more =
            cluster.leads && maintenance.database.connection && delete_some(&maintenance);

        shared_lock(shared);
        if (!has_more && !shared->peers_changed && !shared->log_thread_done)
            shared_wait(shared, &shared->for_maintenance, ROUND_US);
    }
    shared_unlock(shared);
    database_close(&maintenance.database);
    return NULL;
}
