/* Raises the version of the tables, under running nodes. */
#include "log/postgres/schema.h"

enum {
    LOCK_ATTEMPTS = 10
};

#define NEWEST G_STRINGIFY(TABLES_VERSION)
#define BETWEEN_ATTEMPTS_US MILLISECONDS(200)

/* A node may claim a shard before it has signed in, so both tables count. */
/* clang-format off */
#define OLDER_NODES                                                                                \
    "SELECT shard, host, port FROM delayq_nodes"                                                   \
    " WHERE expires > clock_timestamp() AND " NODE_VERSION("token") " < " NEWEST                   \
    " UNION SELECT shard, host, port FROM delayq_shards"                                           \
    " WHERE expires > clock_timestamp() AND leader <> 0 AND " LEADER_VERSION("leader") " < " NEWEST

static const char name_older_nodes[] =
    "SELECT string_agg(format('%s:%s (shard %s)', host, port, shard), ', '"
    " ORDER BY shard, host, port) FROM (" OLDER_NODES ") older";

/*
 * One message and one transaction, so that the locks never wait for this process. With them held
 * no node signs in or claims. An older one that is not listed may yet come back: the trigger
 * refuses its claim, and if it was the last to lead it finds its token gone.
 */
static const char raise_version[] =
    "SET LOCAL lock_timeout = '200ms';" LOCK_SCHEMA
    "LOCK TABLE delayq_nodes, delayq_shards IN EXCLUSIVE MODE;"
    "UPDATE delayq_store SET version = " NEWEST
    " WHERE version < " NEWEST " AND NOT EXISTS (" OLDER_NODES ");"
    ADD_CLAIM_TRIGGER
    "UPDATE delayq_shards SET leader = 0"
    " WHERE leader <> 0 AND " LEADER_VERSION("leader") " < " STORED_VERSION;
/* clang-format on */

static PGresult *run(struct database *database, const char *sql, const struct parameter *parameters)
{
    return database_run(database, sql, parameters, database->options->timeout_us);
}

static bool has_no_older_nodes(struct database *database)
{
    g_autoptr(PGresult) names = run(database, name_older_nodes, no_parameters);

    return names && (PQgetisnull(names, 0, 0) ||
                     fail(&database->failure,
                          "older nodes still use it. Upgrade or stop each, wait a few seconds, and "
                          "run this again: %s",
                          result_bytes(names, 0, 0).data));
}

static bool try_to_raise(struct database *database)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(PGresult) result = run(database, raise_version, NULL);

        if (result && !database->warned)
            return true;
        if (!database->state[0])
            return fail_within(&database->failure, "run this again, to see if it took effect: ");
        if (strcmp(database->state, LOCK_NOT_AVAILABLE) != 0)
            return false;
        if (attempt == LOCK_ATTEMPTS)
            return fail(&database->failure, "another session keeps its tables locked; is a "
                                            "synchronous standby of the database up?");
        g_usleep(BETWEEN_ATTEMPTS_US);
    }
}

/* An older node that turns up after the first look stops the raise, and the next look names it. */
static bool upgrade(struct database *database, struct postgres_upgrade *versions)
{
    if (!schema_read_version(database, &versions->before))
        return false;
    for (versions->after = versions->before; versions->after < TABLES_VERSION;) {
        if (!has_no_older_nodes(database) || !try_to_raise(database) ||
            !schema_read_version(database, &versions->after))
            return false;
    }
    return true;
}

bool postgres_log_upgrade(const struct postgres_options *options, struct postgres_upgrade *versions,
                          struct failure *failure)
{
    g_autofree char *place = database_describe(options->conninfo, failure);
    struct database database = {options, .durable = true, .interrupt = -1};
    bool good = place && (upgrade(&database, versions) ||
                          fail(failure, "cannot upgrade %s: %s", place, database.failure.text));

    database_close(&database);
    return good;
}
