#include "log/postgres/janitor.h"

#include "base/clock.h"
#include "base/report.h"
#include "log/postgres/desk.h"

#define ROUND_US MILLISECONDS(250)

/* A node is listed as alive for this long after it has signed in. */
#define PRESENCE_US SECONDS(3)

/* An earlier process at this address explains one, and a rewound database another. */
enum {
    CLASHES_OF_A_NAMESAKE = 3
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

struct janitor {
    struct desk *desk;
    struct database database;
    int64_t signed_in_at_us;
    int64_t listed_at_us;
    int64_t deleted_batch; /* the search starts here, past the index's dead entries */
    int64_t clashes;
    bool troubled;
};

static PGresult *run(struct janitor *janitor, const char *sql, const struct parameter *parameters)
{
    return database_run(&janitor->database, sql, parameters, janitor->desk->options.timeout_us);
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

static void announce_self(struct janitor *janitor, uint64_t last_batch)
{
    const struct postgres_options *options = &janitor->desk->options;
    g_autoptr(PGresult) clash =
        run(janitor, sign_in,
            PARAMETERS(TEXT(options->host), NUMBER(options->port), NUMBER(options->shard),
                       NUMBER(last_batch), NUMBER(PRESENCE_US), NUMBER(options->seed)));

    if (clash && result_number(clash, 0, 0) && ++janitor->clashes == CLASHES_OF_A_NAMESAKE)
        report(REPORT_WARNING,
               "another node also announces %s port %d, so clients cannot find the leader. Give "
               "each node an announce of its own",
               options->host, options->port);
}

static void watch_commits(struct janitor *janitor)
{
    struct desk *desk = janitor->desk;
    g_autoptr(PGresult) slow = run(janitor, find_slow_commit,
                                   PARAMETERS(NUMBER(desk->options.shard), NUMBER(LOG_STALL_US)));

    if (!slow)
        return;

    const char *stall = PQntuples(slow) == 0        ? NULL
                        : result_number(slow, 0, 0) ? "the database waits for a synchronous standby"
                                                    : "the database does not finish a commit";

    desk_lock(desk);

    const char *before = desk->slow_commit;

    desk->slow_commit = stall;
    desk_unlock(desk);
    if (stall && !before)
        report(REPORT_WARNING, "nothing has been committed for %d s: %s",
               (int)(LOG_STALL_US / SECONDS(1)), stall);
    else if (before && !stall)
        report(REPORT_NOTICE, "the database's slow commit has ended");
}

static void note_outcome(struct janitor *janitor, bool listed)
{
    desk_lock(janitor->desk);

    bool resigning = janitor->desk->resigning;

    desk_unlock(janitor->desk);
    if (!listed && !janitor->troubled && !resigning)
        report(REPORT_WARNING, "cannot list the nodes, so clients are not redirected: %s",
               janitor->database.failure.text);
    else if (listed && janitor->troubled)
        report(REPORT_NOTICE, "the nodes are listed again");
    janitor->troubled = !listed;
}

static void meet_peers(struct janitor *janitor, uint64_t last_batch)
{
    struct desk *desk = janitor->desk;
    const struct postgres_options *options = &desk->options;

    janitor->listed_at_us = desk_now_us(desk);
    if (janitor->listed_at_us >= janitor->signed_in_at_us + PRESENCE_US / 4) {
        janitor->signed_in_at_us = janitor->listed_at_us;
        announce_self(janitor, last_batch);
        if (janitor->database.connection)
            watch_commits(janitor);
    }

    g_autoptr(PGresult) rows = run(janitor, list_nodes, no_parameters);

    note_outcome(janitor, rows != NULL);
    if (!rows)
        return;
    desk_lock(desk);
    g_array_unref(desk->peers);
    desk->peers = peers_in(rows);
    desk->cluster.informed_until_us =
        janitor->listed_at_us + MAX(options->timeout_us, 4 * ROUND_US);
    desk_unlock(desk);
    desk_announce(desk);
}

/* Returns whether there may be more. */
static bool delete_some(struct janitor *janitor)
{
    g_autoptr(PGresult) result =
        run(janitor, delete_trimmed,
            PARAMETERS(NUMBER(janitor->desk->options.shard), NUMBER(janitor->deleted_batch)));
    int64_t deleted = result ? result_number(result, 0, 0) : 0;

    janitor->deleted_batch = result ? MAX(janitor->deleted_batch, deleted) : 0;
    return deleted > 0;
}

void *janitor_run(void *argument)
{
    struct desk *desk = argument;
    struct janitor janitor = {desk, .database = {&desk->options, .interrupt = desk->interrupt}};

    desk_lock(desk);
    while (!desk->keeper_done) {
        struct cluster_status cluster = desk->cluster;
        bool works = desk->has_tables;
        bool is_due = desk->peers_changed || desk_now_us(desk) >= janitor.listed_at_us + ROUND_US;

        desk->peers_changed = false;
        desk_unlock(desk);
        if (works && is_due)
            meet_peers(&janitor, cluster.read_batch);
        janitor.deleted_batch = cluster.leads ? janitor.deleted_batch : 0;

        bool has_more = cluster.leads && janitor.database.connection && delete_some(&janitor);

        desk_lock(desk);
        if (!has_more && !desk->peers_changed && !desk->keeper_done)
            desk_wait(desk, &desk->for_janitor, ROUND_US);
    }
    desk_unlock(desk);
    database_close(&janitor.database);
    return NULL;
}
