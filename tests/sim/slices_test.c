/* Large work goes in slices, and what comes after it need not wait for its end. Turns are counted.
 */
#include "support/ask.h"
#include "support/check.h"

enum {
    QUEUES = 2000,
    JOBS_EACH = 20,
    FEW_TURNS = 3
};

/* As the real clock does, with no stop on the way. */
static void leap(struct machine *machine, int64_t duration_us)
{
    store_set_uptime(machine->store, machine->service.test_uptime_us += duration_us);
}

static int64_t ready_jobs(const struct machine *machine)
{
    return store_core(machine->store)->jobs[JOB_READY];
}

static void a_flood_over_many_queues_holds_up_no_other(void **state)
{
    struct machine *machine = *state;

    for (int i = 0; i < QUEUES * JOBS_EACH; i++)
        ask(machine, "ENQUEUE flood-%d x DELAY 1s", i % QUEUES);
    ask(machine, "ENQUEUE same x DELAY 1s");
    ask(machine, "ENQUEUE later x DELAY 1001ms");
    ask(machine, "ENQUEUE unwatched x DELAY 1001ms");
    machine_say(machine, 1, bytes_of("BTAKE same"));
    machine_say(machine, 2, bytes_of("BTAKE later"));
    require(machine_settle(machine));
    leap(machine, MILLISECONDS(1001));
    for (int turn = 0; turn < FEW_TURNS; turn++)
        machine_turn(machine);
    assert_int_equal(machine->wakeups->len, 2);
    assert_contains(ask(machine, "TAKE unwatched"), "unwatched");
    assert_in_range(ready_jobs(machine), 1, QUEUES * JOBS_EACH / 8);
    require(machine_settle(machine));
    assert_int_equal(ready_jobs(machine), QUEUES * JOBS_EACH);
}

/* On a busy server, turns are long and each has a waiter to serve. */
static void queues_that_are_put_off_catch_up_though_waiters_are_served(void **state)
{
    struct machine *machine = *state;
    int turns = 0;

    for (int i = 0; i < QUEUES; i++)
        ask(machine, "ENQUEUE small-%d x DELAY 1s", i);
    require(machine_settle(machine));
    leap(machine, SECONDS(1));
    for (; ready_jobs(machine) < QUEUES; turns++) {
        ask(machine, "ENQUEUE busy x DELAY 1ms");
        machine_say(machine, 1, bytes_of("BTAKE busy"));
        leap(machine, MILLISECONDS(1));
        machine_turn(machine);
        require(!session_is_blocked(&machine->sessions[1]));
    }
    assert_in_range(turns, 2, QUEUES / 100);
}

static void a_sweep_is_replayed_in_slices(void **state)
{
    struct machine *machine = *state;
    struct file_log_options options = {LOG_SYNC_ALWAYS, MACHINE_TEST_SEGMENT_BYTES, 1, true};
    struct failure failure;

    for (int i = 0; i < 40000; i++)
        ask(machine, "ENQUEUE q x DELAY 1s");
    ask(machine, "ENQUEUE q stays DELAY 1h");
    leap(machine, SECONDS(1));
    assert_string_equal(ask(machine, "PURGE q ready"), ":40000\r\n");
    ask(machine, "ENQUEUE q after");
    require(machine_settle(machine));

    struct log *log = file_log_new(&machine->disk->disk, &options, &failure);
    struct store *store = store_new(core_new(store_core(machine->store)->zones, 1, 1), log);
    int64_t most_removed = 0;

    for (enum log_read result = LOG_BATCH; result == LOG_BATCH;) {
        int64_t before = core_job_count(store_core(store));

        result = store_load_step(store, &failure);
        most_removed = MAX(most_removed, before - core_job_count(store_core(store)));
    }
    assert_in_range(most_removed, 1, 10000);
    assert_int_equal(core_job_count(store_core(store)), 2);
    log->methods->close(log, &failure);
    store_free(store);
}

static enum log_read read_reset(struct log *log, struct log_batch *batch, struct failure *failure)
{
    (void)log;
    (void)batch;
    (void)failure;
    return LOG_RESET;
}

static void a_leader_that_is_deposed_in_a_sweep_starts_over_at_once(void **state)
{
    struct machine *machine = *state;
    const struct log_methods *usual = machine->log->methods;
    struct log_methods deposed = *usual;

    for (int i = 0; i < 20000; i++)
        ask(machine, "ENQUEUE q x");
    require(machine_settle(machine));
    machine_say(machine, 1, bytes_of("PURGE q ready"));
    require(store_core(machine->store)->sweeps.head);
    deposed.read = read_reset;
    machine->log->methods = &deposed;

    enum log_read result = store_load_step(machine->store, &machine->failure);

    machine->log->methods = usual;
    assert_int_equal(result, LOG_RESET);
    assert_int_equal(core_job_count(store_core(machine->store)), 0);
}

static void a_fair_take_goes_round_its_queues_even_if_one_is_listed_twice(void **state)
{
    struct machine *machine = *state;
    g_autoptr(GString) order = g_string_new("");

    for (const char *queue = "aaaabccc"; *queue; queue++)
        ask(machine, "ENQUEUE %c job-of-%c", *queue, *queue);
    ask(machine, "TAKE a");
    for (const char *at = ask(machine, "TAKE a OR c OR none OR a OR b OR c COUNT 9 FAIR");
         (at = strstr(at, "job-of-")); at++)
        g_string_append_c(order, at[strlen("job-of-")]);
    assert_string_equal(order->str, "cbacaca");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_flood_over_many_queues_holds_up_no_other),
        machine_test(queues_that_are_put_off_catch_up_though_waiters_are_served),
        machine_test(a_sweep_is_replayed_in_slices),
        machine_test(a_leader_that_is_deposed_in_a_sweep_starts_over_at_once),
        machine_test(a_fair_take_goes_round_its_queues_even_if_one_is_listed_twice),
    };

    return RUN_TESTS(tests);
}
