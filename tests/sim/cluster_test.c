/*
 * The PostgreSQL log of several nodes, on a fake database, through seeded faults. All of it is the
 * real code but its connections, threads and schema, for which the linker takes the stand-ins here.
 *
 * SIM_RUNS sets how many seeds are run, and SIM_SEED the first.
 */
#include "base/random.h"
#include "base/report.h"
#include "base/thread.h"
#include "log/postgres/schema.h"
#include "support/check.h"
#include "support/coroutines.h"
#include "support/fake_database.h"

#include <inttypes.h>

#define TIMEOUT_US SECONDS(1)
#define LOCK_TIMEOUT_US MILLISECONDS(500)
#define TICK_US MILLISECONDS(10)
#define SETTLING_US (8 * TIMEOUT_US)

enum {
    NODES = 3,
    FAULTS = 30,
    MOST_BATCHES = 8192,
    SEGMENT_BYTES = 2000
};

struct node {
    struct log *log;
    struct cluster_status cluster;
    unsigned format;
    bool leads; /* has read LOG_END */
    bool must_stop;
    bool has_crashed;
    int64_t paused_until_us;
    int64_t cut_off_until_us;
    int64_t deaf_until_us; /* its statements arrive, and their answers do not */

    uint64_t first; /* it holds bodies[first] to bodies[last], or with 0 none */
    uint64_t last;
    uint64_t bodies[MOST_BATCHES];
    uint64_t in_flight; /* a body: a serial number, then a byte for its format */
    uint64_t trim_before;
};

/* What a test takes away, to see the checks fail. */
struct sabotage {
    const char *condition;
    bool hides_warnings;
};

static struct world {
    struct random random;
    struct sabotage sabotage;
    struct fake_database database;
    struct node nodes[NODES];
    uint64_t warned_commit;
    bool is_loaded;
    bool is_over;

    uint64_t serial;
    uint64_t confirmed[MOST_BATCHES];
    uint64_t last_confirmed;
    uint64_t trim_before;
    struct failure fault; /* the first */
} world;

static int64_t up_to(int64_t limit)
{
    return 1 + (int64_t)random_below(&world.random, (uint64_t)limit);
}

static bool one_in(int64_t count)
{
    return up_to(count) == 1;
}

static void expect(bool is_true, const char *fault)
{
    if (!is_true && !world.fault.text[0])
        fail(&world.fault, "%s, at %" PRId64 " ms", fault, floor_ms(coroutine_now_us()));
}

static void node_sleep(int64_t duration_us)
{
    const struct node *node = coroutine_owner();

    coroutine_sleep(duration_us);
    while (coroutine_now_us() < node->paused_until_us)
        coroutine_sleep(node->paused_until_us - coroutine_now_us());
}

/* Stand-ins for threads. A wait may always end early, so none needs a signal. */

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
    (void)name;
    return (pthread_t)coroutine_start(run, argument);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_join(pthread_t thread, void **result)
{
    (void)result;
    coroutine_join((struct coroutine *)thread); /* NOLINT(performance-no-int-to-ptr) */
    return 0;
}

void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_us)
{
    (void)condition;
    (void)deadline_us;
    pthread_mutex_unlock(lock);
    node_sleep(up_to(4 * TICK_US));
    pthread_mutex_lock(lock);
}

/* Stand-ins for the schema and for connections. */

enum schema_state schema_prepare(struct database *database, uint64_t store_id)
{
    (void)database;
    (void)store_id;
    return SCHEMA_READY;
}

char *database_describe(const char *conninfo, struct failure *failure)
{
    (void)failure;
    return g_strdup(conninfo);
}

void database_close(struct database *database)
{
    database->connection = NULL;
}

static PGresult *lose_connection(struct database *database)
{
    database->state[0] = '\0';
    fail(&database->failure, "the connection is lost");
    database_close(database);
    return NULL;
}

static PGresult *result_of(GArray *rows)
{
    PGresult *result = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);
    PGresAttDesc columns[FAKE_COLUMNS] = {{0}};

    PQsetResultAttrs(result, FAKE_COLUMNS, columns);
    for (guint i = 0; i < rows->len; i++) {
        const struct fake_row *row = &g_array_index(rows, struct fake_row, i);

        for (int column = 0; column < row->count; column++) {
            uint64_t value = GUINT64_TO_BE(row->values[column]);

            PQsetvalue(result, (int)i, column, (char *)&value, sizeof value);
        }
    }
    return result;
}

static struct fake_statement statement_of(const char *sql, const struct parameter *parameters)
{
    struct fake_statement statement = {sql, {0}};

    for (int i = 0; parameters[i].type; i++) {
        statement.values[i + 1] = parameters[i].number;
        if (parameters[i].type == TYPE_BYTEA)
            memcpy(&statement.values[i + 1], parameters[i].bytes.data, sizeof(uint64_t));
    }
    return statement;
}

/* A statement that was given up on may still be on its way. */
static void *arrive_late(void *argument)
{
    g_autofree struct fake_statement *statement = argument;
    uint64_t restarts = world.database.restarts;

    coroutine_sleep(up_to(3 * TIMEOUT_US));
    if (!world.database.is_locked && world.database.restarts == restarts)
        g_array_unref(fake_database_run(&world.database, statement, coroutine_now_us()));
    return NULL;
}

static bool await_lock(void)
{
    for (int64_t waited_us = 0; world.database.is_locked; waited_us += TICK_US) {
        if (waited_us >= LOCK_TIMEOUT_US)
            return false;
        coroutine_sleep(TICK_US);
    }
    return true;
}

/* Whether the commit that has just begun ends in time. */
static bool await_commit(struct database *database, int64_t patience_us)
{
    uint64_t commit = world.database.commits + 1;

    for (int64_t waited_us = 0; world.database.commits < commit; waited_us += TICK_US) {
        if (waited_us >= patience_us)
            return false;
        coroutine_sleep(TICK_US);
    }
    database->warned = world.warned_commit == commit && !world.sabotage.hides_warnings;
    return true;
}

PGresult *database_run(struct database *database, const char *sql,
                       const struct parameter *parameters, int64_t patience_us)
{
    const struct node *node = coroutine_owner();
    struct fake_statement statement = statement_of(sql, parameters);
    bool writes = fake_statement_writes(&statement);

    database->connection = (PGconn *)&world; /* only ever compared with NULL */
    database->warned = false;
    node_sleep(up_to(MILLISECONDS(2)));
    if (node->has_crashed)
        return lose_connection(database);
    if (coroutine_now_us() < node->cut_off_until_us) {
        if (writes && one_in(2))
            coroutine_start(arrive_late, g_memdup2(&statement, sizeof statement));
        node_sleep(up_to(patience_us));
        return lose_connection(database);
    }
    if (writes && !await_lock()) {
        g_strlcpy(database->state, LOCK_NOT_AVAILABLE, sizeof database->state);
        return NULL;
    }

    uint64_t restarts = world.database.restarts;
    g_autoptr(GArray) rows = fake_database_run(&world.database, &statement, coroutine_now_us());
    bool has_ended = !writes || !world.database.is_locked || await_commit(database, patience_us);
    bool is_answered = has_ended && world.database.restarts == restarts &&
                       coroutine_now_us() >= node->deaf_until_us;

    node_sleep(up_to(MILLISECONDS(2)));
    return is_answered ? result_of(rows) : lose_connection(database);
}

PGresult *database_run_checked(struct database *database, const char *sql,
                               const struct parameter *parameters, const char *check_sql,
                               PGresult **check, int64_t patience_us)
{
    g_autoptr(PGresult) result = database_run(database, sql, parameters, patience_us);

    if (!result)
        return NULL;

    struct fake_statement statement = {check_sql, {0}};
    g_autoptr(GArray) rows = fake_database_run(&world.database, &statement, coroutine_now_us());

    *check = result_of(rows);
    return g_steal_pointer(&result);
}

/* A node's loop. */

static void forget_log(struct node *node)
{
    node->first = node->last = node->in_flight = node->trim_before = 0;
    node->leads = false;
}

static void hold(struct node *node, uint64_t number, uint64_t body)
{
    g_assert(number < MOST_BATCHES);
    expect(node->last ? number == node->last + 1 : number <= MAX(world.trim_before, 1),
           "a node skipped a batch");
    node->first = node->first ? node->first : number;
    node->last = number;
    node->bodies[number] = body;
}

static void follow(struct node *node)
{
    struct log_batch batch;
    struct failure failure;
    enum log_read result;

    while ((result = node->log->methods->read(node->log, &batch, &failure)) == LOG_BATCH) {
        uint64_t body;

        memcpy(&body, batch.body.data, sizeof body);
        hold(node, batch.number, body);
    }
    if (result == LOG_RESET)
        forget_log(node);
    node->leads = result == LOG_END;
}

static void confirm(struct node *node)
{
    uint64_t number = node->last + 1;
    const struct fake_batch *stored = fake_tables_find(&world.database.replicated, number);

    hold(node, number, node->in_flight);
    expect(stored && stored->body == node->in_flight, "a confirmed batch is not replicated");
    expect(!world.confirmed[number], "a batch's number was confirmed twice");
    expect((node->in_flight & UINT8_MAX) <= world.database.replicated.version,
           "a batch is newer than the tables");
    world.confirmed[number] = node->in_flight;
    world.last_confirmed = MAX(world.last_confirmed, number);
    node->in_flight = 0;
}

static bool serves(const struct node *node)
{
    return node->leads && coroutine_now_us() < node->cluster.serves_until_us;
}

static void lead(struct node *node, const struct log_status *status)
{
    struct log *log = node->log;

    if (node->in_flight && status->committed > node->last)
        confirm(node);
    if (!serves(node))
        return;
    for (const struct node *other = world.nodes; other < world.nodes + NODES; other++)
        expect(other == node || !serves(other), "two nodes lead at once");
    expect(node->last >= world.last_confirmed, "a leader lacks a confirmed batch");
    if (!world.is_loaded)
        return;
    if (!node->in_flight && one_in(3)) {
        node->in_flight = ++world.serial << 8 | status->format;
        log->methods->append(log, (struct bytes){(char *)&node->in_flight, sizeof(uint64_t)});
    }
    if (status->trimmed == node->trim_before && one_in(100)) {
        uint64_t before = log->methods->trim_point(log, (uint64_t)up_to(5L * SEGMENT_BYTES));

        if (before > node->trim_before)
            log->methods->trim(log, node->trim_before = before);
        world.trim_before = MAX(world.trim_before, before);
    }
}

static void take_turn(struct node *node)
{
    struct log *log = node->log;
    struct log_status status;
    struct failure failure;

    g_array_unref(log->methods->get_cluster_status(log, &node->cluster));
    expect(log->methods->poll(log, &status, &failure), failure.text);
    node->format = status.format;
    if (node->leads && node->cluster.leads)
        lead(node, &status);
    else
        follow(node);
}

static void *run_node(void *argument)
{
    struct node *node = argument;

    coroutine_set_owner(node);
    while (!world.is_over) {
        struct postgres_options options = {"the fake",
                                           true,
                                           0,
                                           1,
                                           "node",
                                           1,
                                           TIMEOUT_US,
                                           SEGMENT_BYTES,
                                           random_next(&world.random),
                                           coroutine_now_us};
        g_autofree char *place = NULL;
        struct failure failure;

        node->log = postgres_log_new(&options, &place, &failure);
        node->must_stop = node->has_crashed = false;
        for (; !node->must_stop && !world.is_over; node_sleep(up_to(2 * TICK_US)))
            take_turn(node);
        node->leads = false;
        expect(node->log->methods->close(node->log, &failure), failure.text);
        forget_log(node);
        node_sleep(up_to(TIMEOUT_US));
    }
    return NULL;
}

/* The faults, and what must hold when they are over. */

static void pass_time(int64_t duration_us)
{
    for (int64_t until_us = coroutine_now_us() + duration_us; coroutine_now_us() < until_us;) {
        coroutine_sleep(up_to(TICK_US));
        fake_database_replicate(&world.database);
    }
}

static struct node *pick_node(void)
{
    for (struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        if (serves(node) && !one_in(4))
            return node;
    }
    return &world.nodes[up_to(NODES) - 1];
}

static void harm_node(struct node *node)
{
    int64_t *const ends[] = {&node->paused_until_us, &node->cut_off_until_us, &node->deaf_until_us};

    if (one_in(4)) {
        node->must_stop = true;
        node->has_crashed = one_in(2);
    } else {
        *ends[up_to(G_N_ELEMENTS(ends)) - 1] = coroutine_now_us() + up_to(3 * TIMEOUT_US);
    }
}

/* A commit that no standby has may show, after a cancel, a reload or a restart, and then be lost.
 */
static void harm_database(struct fake_database *database)
{
    database->is_standby_away = true;
    pass_time(up_to(TIMEOUT_US));
    while (!one_in(3)) {
        if (one_in(3)) {
            fake_database_restart(database, false);
        } else if (database->is_locked) {
            if (one_in(2))
                world.warned_commit = database->commits + 1;
            else
                database->reloads++;
            fake_database_stop_waiting(database);
        }
        pass_time(up_to(TIMEOUT_US / 2));
    }
    if (one_in(2))
        fake_database_restart(database, true);
    database->is_standby_away = false;
}

static void raise_version(void)
{
    while (world.database.is_locked)
        pass_time(1);
    fake_database_raise(&world.database, TABLES_VERSION);
}

static void check_outcome(void)
{
    const struct fake_tables *tables = &world.database.replicated;

    expect(tables->newest->number >= world.last_confirmed, "a confirmed batch is lost");
    expect(tables->first_batch <= MAX(world.trim_before, 1), "too much is trimmed");
    for (const struct fake_batch *batch = tables->newest; batch->number; batch = batch->previous) {
        uint64_t confirmed = world.confirmed[batch->number];

        expect(!confirmed || confirmed == batch->body, "a confirmed batch is replaced");
        for (const struct node *node = world.nodes; node < world.nodes + NODES; node++)
            expect(batch->number < node->first || node->bodies[batch->number] == batch->body,
                   "a node's batch differs from the database's");
    }
    for (const struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        expect(node->last == tables->newest->number, "a node has not caught up");
        expect(node->format == TABLES_VERSION, "a node has missed the raise");
    }
}

static void *run_world(void *unused)
{
    int64_t raise_at = up_to(FAULTS);

    for (int i = 0; i < NODES; i++)
        coroutine_start(run_node, &world.nodes[i]);
    for (int i = 1; i <= FAULTS && !world.fault.text[0]; i++) {
        pass_time(up_to(2 * TIMEOUT_US));
        if (i == raise_at)
            raise_version();
        if (one_in(3))
            harm_database(&world.database);
        else
            harm_node(pick_node());
    }
    raise_version(); /* again, as a failover may have lost it */
    pass_time(SETTLING_US);

    uint64_t before = world.last_confirmed;

    pass_time(TIMEOUT_US);
    expect(world.last_confirmed > before, "service has not resumed");
    world.is_loaded = false;
    pass_time(TIMEOUT_US);
    check_outcome();
    world.is_over = true;
    pass_time(TIMEOUT_US);
    return unused;
}

/* Gives the first fault, or an empty text. */
static const char *simulate(uint64_t seed, struct sabotage sabotage)
{
    world = (struct world){.random = {seed}, .sabotage = sabotage, .is_loaded = true};
    fake_database_init(&world.database, 1);
    world.database.ignored_condition = sabotage.condition;
    coroutines_run(SECONDS(1), run_world, NULL);
    fake_database_fini(&world.database);
    return world.fault.text;
}

static uint64_t number_from(const char *variable, uint64_t fallback)
{
    return getenv(variable) ? g_ascii_strtoull(getenv(variable), NULL, 10) : fallback;
}

static void one_node_leads_and_nothing_confirmed_is_lost(void **state)
{
    uint64_t first = number_from("SIM_SEED", 1);

    (void)state;
    for (uint64_t seed = first; seed < first + number_from("SIM_RUNS", 30); seed++) {
        if (simulate(seed, (struct sabotage){0})[0])
            fail_test("with SIM_SEED=%" PRIu64 ": %s", seed, world.fault.text);
    }
}

static void a_seed_repeats_its_run(void **state)
{
    (void)state;
    simulate(1, (struct sabotage){0});

    struct random first = world.random;

    simulate(1, (struct sabotage){0});
    assert_int_equal(world.random.state, first.state);
    require(world.database.written.epoch > 2 && world.database.written.first_batch > 1);
}

static void finds(struct sabotage sabotage, const char *fault)
{
    for (uint64_t seed = 1; seed <= 100; seed++) {
        if (strstr(simulate(seed, sabotage), fault))
            return;
    }
    fail_test("no run found that %s", fault);
}

static void a_missing_fence_is_found(void **state)
{
    (void)state;
    finds((struct sabotage){.condition = "AND epoch = $2 AND leader = $3"}, "two nodes lead");
    finds((struct sabotage){.condition = "AND (expires <= clock_timestamp() OR uptime_us = $7)"},
          "two nodes lead");
    finds((struct sabotage){.hides_warnings = true}, "is not replicated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_node_leads_and_nothing_confirmed_is_lost),
        cmocka_unit_test(a_seed_repeats_its_run),
        cmocka_unit_test(a_missing_fence_is_found),
    };
    struct failure failure;

    return report_open("/dev/null", &failure) ? RUN_TESTS(tests) : EXIT_FAILURE;
}
