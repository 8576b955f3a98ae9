#include "log/postgres/schema.h"

static const char create_tables[] =
    LOCK_SCHEMA "CREATE TABLE IF NOT EXISTS delayq_store ("
                "  one boolean PRIMARY KEY DEFAULT true CHECK (one),"
                "  version integer NOT NULL,"
                "  shards integer NOT NULL);"
                "CREATE TABLE IF NOT EXISTS delayq_shards ("
                "  shard integer PRIMARY KEY,"
                "  store_id bigint NOT NULL,"
                "  epoch bigint NOT NULL DEFAULT 0,"
                "  leader bigint NOT NULL DEFAULT 0,"
                "  host text,"
                "  port integer,"
                "  expires timestamptz NOT NULL DEFAULT clock_timestamp(),"
                "  heartbeat timestamptz NOT NULL DEFAULT clock_timestamp(),"
                "  uptime_us bigint NOT NULL DEFAULT 0,"
                "  first_batch bigint NOT NULL DEFAULT 1,"
                "  last_batch bigint NOT NULL DEFAULT 0,"
                "  last_hash bigint NOT NULL) WITH (fillfactor = 10);"
                "CREATE TABLE IF NOT EXISTS delayq_batches ("
                "  shard integer NOT NULL,"
                "  number bigint NOT NULL,"
                "  previous_hash bigint NOT NULL,"
                "  hash bigint NOT NULL,"
                "  body bytea NOT NULL,"
                "  PRIMARY KEY (shard, number));"
                "ALTER TABLE delayq_batches ALTER body SET STORAGE EXTERNAL;"
                "CREATE TABLE IF NOT EXISTS delayq_nodes ("
                "  host text NOT NULL,"
                "  port integer NOT NULL,"
                "  shard integer NOT NULL,"
                "  last_batch bigint NOT NULL,"
                "  expires timestamptz NOT NULL,"
                "  token bigint NOT NULL,"
                "  PRIMARY KEY (host, port))";

static const char survey_database[] = "SELECT to_regclass('delayq_store') IS NOT NULL, " REPLICATES
                                      ", current_setting('fsync') = 'on'";

static const char read_store[] = "SELECT version, shards FROM delayq_store";
static const char add_store[] =
    "INSERT INTO delayq_store (version, shards) VALUES ($1, $2) ON CONFLICT DO NOTHING";

/* ON CONFLICT alone would wait for a leader that holds the row. */
static const char add_shard[] =
    "INSERT INTO delayq_shards (shard, store_id, last_hash) SELECT $1, $2, $2"
    " WHERE NOT EXISTS (SELECT FROM delayq_shards WHERE shard = $1) ON CONFLICT DO NOTHING";

static PGresult *run(struct database *database, const char *sql, const struct parameter *parameters)
{
    return database_run(database, sql, parameters, database->options->timeout_us);
}

static bool succeeds(struct database *database, const char *sql, const struct parameter *parameters)
{
    g_autoptr(PGresult) result = run(database, sql, parameters);

    return result != NULL;
}

/* Class 42 is a lack of rights or a table that is not ours, and 3F a schema that is missing. */
static enum schema_state judge_failure(const struct database *database)
{
    bool refused = database->state[0] ? g_str_has_prefix(database->state, "42") ||
                                            g_str_has_prefix(database->state, "3F")
                                      : database_refuses_us(database);

    return refused ? SCHEMA_REFUSED : SCHEMA_LATER;
}

static bool is_safe(struct database *database, const PGresult *survey)
{
    const char *lack = !result_number(survey, 0, 1)   ? NO_REPLICATION
                       : !result_number(survey, 0, 2) ? "fsync off"
                                                      : NULL;

    return !lack || !database->options->require_sync ||
           fail(&database->failure,
                "it has %s, so losing its machine would lose confirmed jobs. Mend that, or set "
                "postgres-require-sync no",
                lack);
}

static bool agrees(struct database *database, const PGresult *store)
{
    int shards = (int)result_number(store, 0, 1);

    if (!version_is_known(result_number(store, 0, 0), &database->failure))
        return false;
    return shards == database->options->shards ||
           fail(&database->failure,
                "it holds %d shard%s, and this node was told of %d. Set shard to I/%d; the number "
                "changes only by export and import into another database",
                shards, shards == 1 ? "" : "s", database->options->shards, shards);
}

enum schema_state schema_prepare(struct database *database, uint64_t store_id)
{
    const struct postgres_options *options = database->options;
    g_autoptr(PGresult) survey = run(database, survey_database, no_parameters);

    if (survey && !is_safe(database, survey))
        return SCHEMA_REFUSED;
    if (!survey || (!result_number(survey, 0, 0) && !succeeds(database, create_tables, NULL)))
        return judge_failure(database);

    g_autoptr(PGresult) store = run(database, read_store, no_parameters);

    if (store && PQntuples(store) == 0) {
        g_clear_pointer(&store, PQclear);
        if (succeeds(database, LOCK_SCHEMA ADD_CLAIM_TRIGGER, NULL) &&
            succeeds(database, add_store,
                     PARAMETERS(NUMBER(TABLES_VERSION), NUMBER(options->shards))))
            store = run(database, read_store, no_parameters);
    }
    if (store && !agrees(database, store))
        return SCHEMA_REFUSED;
    if (!store ||
        !succeeds(database, add_shard, PARAMETERS(NUMBER(options->shard), NUMBER(store_id))))
        return judge_failure(database);
    return SCHEMA_READY;
}

bool schema_read_version(struct database *database, int *version)
{
    g_autoptr(PGresult) survey = run(database, survey_database, no_parameters);

    if (!survey || !is_safe(database, survey))
        return false;

    bool has_tables = result_number(survey, 0, 0);
    g_autoptr(PGresult) store = has_tables ? run(database, read_store, no_parameters) : NULL;

    if (has_tables && !store)
        return false;
    if (!store || PQntuples(store) == 0)
        return fail(&database->failure, "it has no tables of delayq; give the nodes' own settings");
    *version = (int)result_number(store, 0, 0);
    return version_is_known(*version, &database->failure);
}
