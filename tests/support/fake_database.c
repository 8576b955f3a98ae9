#include "support/fake_database.h"

#include <string.h>

enum {
    STORE_ID = 4711,
    PAGE_BATCHES = 40 /* few, so that catching up takes several pages */
};

struct call {
    struct fake_database *database;
    const char *sql;
    const uint64_t *values;
    int64_t now_us;
    GArray *rows;
};

#define GIVE(call, ...)                                                                            \
    g_array_append_vals(                                                                           \
        (call)->rows,                                                                              \
        &(struct fake_row){{__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)},   \
        1)

static void add_batch(struct fake_database *database, struct fake_batch batch)
{
    struct fake_batch *copy = g_memdup2(&batch, sizeof batch);

    copy->previous = database->written.newest;
    database->written.newest = copy;
    g_ptr_array_add(database->batches, copy);
}

void fake_database_init(struct fake_database *database, uint64_t version)
{
    *database = (struct fake_database){.written = {.version = version, .first_batch = 1},
                                       .batches = g_ptr_array_new_with_free_func(g_free)};
    add_batch(database, (struct fake_batch){.hash = STORE_ID});
    database->visible = database->replicated = database->written;
}

void fake_database_fini(struct fake_database *database)
{
    g_ptr_array_unref(database->batches);
}

const struct fake_batch *fake_tables_find(const struct fake_tables *tables, uint64_t number)
{
    const struct fake_batch *batch = tables->newest;

    while (batch->number > number)
        batch = batch->previous;
    return batch->number == number ? batch : NULL;
}

static bool passes(const struct call *call, const char *condition, bool is_true)
{
    return is_true || !strstr(call->sql, condition) ||
           g_strcmp0(condition, call->database->ignored_condition) == 0;
}

static void fetch_page(struct call *call)
{
    const struct fake_tables *tables = &call->database->visible;
    uint64_t first = MAX(call->values[2], MAX(tables->first_batch, tables->deleted_before));

    for (uint64_t number = first; number < first + PAGE_BATCHES; number++) {
        const struct fake_batch *found = fake_tables_find(tables, number);
        struct fake_batch batch = found ? *found : (struct fake_batch){0};

        if (!found && number > first)
            return;
        GIVE(call, STORE_ID, tables->epoch, tables->leader,
             (uint64_t)(tables->expires_us - call->now_us), tables->uptime_us,
             (uint64_t)(call->now_us - tables->heartbeat_us), tables->first_batch,
             tables->newest->number, tables->newest->hash, true, tables->version, batch.number,
             batch.previous_hash, batch.hash, GUINT64_FROM_BE(batch.body));
        if (!found)
            g_array_index(call->rows, struct fake_row, 0).count -= 4;
    }
}

static void claim(struct call *call)
{
    struct fake_tables *tables = &call->database->written;
    const uint64_t *values = call->values;

    if (!passes(call, "AND epoch = $2", tables->epoch == values[2]) ||
        !passes(call, "AND (expires <= clock_timestamp() OR uptime_us = $7)",
                tables->expires_us <= call->now_us || tables->uptime_us == values[7]))
        return;
    tables->epoch++;
    tables->leader = values[3];
    tables->expires_us = call->now_us + (int64_t)values[6];
    call->database->is_locked = true;
    GIVE(call, true);
}

static bool renew(struct call *call)
{
    struct fake_tables *tables = &call->database->written;
    const uint64_t *values = call->values;

    if (!passes(call, "AND epoch = $2 AND leader = $3",
                tables->epoch == values[2] && tables->leader == values[3]) ||
        !passes(call, "AND last_batch = $7 AND last_hash = $8",
                tables->newest->number == values[7] && tables->newest->hash == values[8]))
        return false;
    tables->heartbeat_us = call->now_us;
    tables->uptime_us = values[4];
    tables->expires_us = call->now_us + (int64_t)values[5];
    call->database->is_locked = true;
    return true;
}

static void heartbeat(struct call *call)
{
    const struct fake_tables *tables = &call->database->written;

    if (renew(call))
        GIVE(call, tables->newest->number, tables->newest->hash, tables->version);
}

static void append(struct call *call)
{
    const uint64_t *values = call->values;

    if (!renew(call))
        return;
    add_batch(call->database,
              (struct fake_batch){NULL, values[7] + 1, values[8], values[9], values[10]});
    GIVE(call, true);
}

static void trim(struct call *call)
{
    struct fake_tables *tables = &call->database->written;

    if (!renew(call))
        return;
    tables->first_batch = MAX(tables->first_batch, call->values[9]);
    GIVE(call, true);
}

static void release(struct call *call)
{
    struct fake_tables *tables = &call->database->written;

    if (!passes(call, "AND leader = $2", tables->leader == call->values[2]))
        return;
    tables->expires_us = call->now_us;
    call->database->is_locked = true;
}

static void read_holder(struct call *call)
{
    GIVE(call, call->database->visible.epoch, call->database->visible.leader, true);
}

static void check_replication(struct call *call)
{
    GIVE(call, call->database->reloads, true,
         passes(call, "FROM pg_stat_replication", !call->database->is_standby_away));
}

static void delete_trimmed(struct call *call)
{
    struct fake_database *database = call->database;

    database->written.deleted_before = database->visible.first_batch;
    database->visible.deleted_before = database->visible.first_batch;
    GIVE(call, 0);
}

static void sign_in(struct call *call)
{
    GIVE(call, false);
}

static void find_nothing(struct call *call)
{
    (void)call;
}

/* The first whose mark is in the text. */
static const struct kind {
    const char *mark;
    bool writes;
    void (*run)(struct call *call);
} kinds[] = {
    {"SELECT pg_conf_load_time()", false, check_replication},
    {"INSERT INTO delayq_batches", true, append},
    {"SELECT store_id", false, fetch_page},
    {"SET epoch = epoch + 1", true, claim},
    {"first_batch = greatest", true, trim},
    {"SET heartbeat", true, heartbeat},
    {"UPDATE delayq_shards SET expires", true, release},
    {"SELECT epoch, leader", false, read_holder},
    {"DELETE FROM delayq_batches", false, delete_trimmed},
    {"INSERT INTO delayq_nodes", false, sign_in},
    {"FROM delayq_nodes n", false, find_nothing},
    {"FROM pg_stat_activity", false, find_nothing},
};

static const struct kind *kind_of(const struct fake_statement *statement)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strstr(statement->sql, kinds[i].mark))
            return &kinds[i];
    }
    g_error("the fake database does not know: %s", statement->sql);
}

bool fake_statement_writes(const struct fake_statement *statement)
{
    return kind_of(statement)->writes;
}

GArray *fake_database_run(struct fake_database *database, const struct fake_statement *statement,
                          int64_t now_us)
{
    struct call call = {database, statement->sql, statement->values, now_us,
                        g_array_new(false, false, sizeof(struct fake_row))};

    kind_of(statement)->run(&call);
    return call.rows;
}

void fake_database_raise(struct fake_database *database, uint64_t version)
{
    database->written.version = version;
    database->is_locked = true;
}

void fake_database_stop_waiting(struct fake_database *database)
{
    database->visible = database->written;
    database->commits += database->is_locked;
    database->is_locked = false;
}

void fake_database_replicate(struct fake_database *database)
{
    if (database->is_standby_away)
        return;
    database->replicated = database->written;
    fake_database_stop_waiting(database);
}

void fake_database_restart(struct fake_database *database, bool promotes)
{
    if (promotes)
        database->written = database->replicated;
    fake_database_stop_waiting(database);
    database->restarts++;
    database->reloads++;
}
