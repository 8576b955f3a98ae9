/* What histories cost, in memory and in the log. */
#include "core/queue.h"
#include "support/ask.h"
#include "support/check.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SCHEDULES = 200000,
    DEFAULT_HISTORY = 10,
    SEGMENT_BYTES = 8 << 20,
    MOST_PER_TAKE = 1000,
    MOST_ENTRY_RECORD_BYTES = 80 /* with no text */
};

static int64_t history_bytes(const struct machine *machine)
{
    return store_core(machine->store)->history_bytes;
}

static size_t entries_of(const struct machine *machine, int id)
{
    g_autofree char *text = g_strdup_printf("%d", id);

    return history_count(job_history(
        queue_find_job(queue_find(store_core(machine->store), bytes_of("q")), bytes_of(text))));
}

static void start_with_schedules(struct machine *machine, int count, const char *options)
{
    machine_init(machine, 1, SEGMENT_BYTES);
    restart(machine);
    ask(machine, "CLIENT SETNAME 10.0.0.17:45678");
    for (int id = 0; id < count; id++)
        require(ask(machine, "ENQUEUE q x ID %d EVERY 1d %s", id, options)[0] == '$');
}

static void run_all_at_once(struct machine *machine, int count)
{
    for (; count > 0; count -= MOST_PER_TAKE) {
        assert_int_equal(
            g_ascii_strtoll(ask(machine, "TAKE q COUNT %d NOACK", MOST_PER_TAKE) + 1, NULL, 10),
            MIN(count, MOST_PER_TAKE));
        assert_true(history_bytes(machine) <= machine->settings.history_memory_bytes);
    }
    ask(machine, "CLOCK ADVANCE 1d");
}

/* Takes one job and acknowledges it. Returns how much that adds to the log. */
static size_t run_one(struct machine *machine, const char *result)
{
    const struct buffer *records = &store_core(machine->store)->records;

    require(machine_settle(machine) && records->size == 0);

    const char *receipt = strstr(ask(machine, "TAKE q"), "\nr-");

    require(receipt);
    assert_string_equal(ask(machine, "ACK q %.15s RESULT %s", receipt + 1, result), ":1\r\n");
    return records->size;
}

static void many_full_histories_stay_within_the_default_limit(void **state)
{
    g_autofree char *result = g_strnfill(HISTORY_TEXT_MAX_BYTES, 'r');
    struct machine machine;

    (void)state;
    start_with_schedules(&machine, SCHEDULES, "");
    for (int run = 0; run < DEFAULT_HISTORY; run++)
        run_all_at_once(&machine, SCHEDULES);

    int64_t limit = machine.settings.history_memory_bytes;
    int64_t full_bytes = history_bytes(&machine);

    run_all_at_once(&machine, SCHEDULES);
    assert_int_equal(history_bytes(&machine), full_bytes);
    printf("# note: %d histories of %d entries take %" PRId64 " of %" PRId64 " bytes\n", SCHEDULES,
           DEFAULT_HISTORY, full_bytes, limit);

    /* These results come to twice the room that is left. */
    for (int64_t bytes = 0; bytes < 2 * (limit - full_bytes); bytes += HISTORY_TEXT_MAX_BYTES)
        run_one(&machine, result);
    assert_in_range(history_bytes(&machine), limit - limit / 32, limit);
    for (int id = 0; id < SCHEDULES; id++)
        assert_int_equal(entries_of(&machine, id), DEFAULT_HISTORY);
    printf("# note: with long results they stop at %" PRId64 "\n", history_bytes(&machine));
    machine_fini(&machine);
}

static size_t logged_by_a_late_run(const char *options, size_t entries, const char *result)
{
    struct machine machine;
    size_t bytes = 0;

    start_with_schedules(&machine, 1, options);
    for (int run = 0; run < 2 * HISTORY_MAX; run++) {
        bytes = run_one(&machine, result);
        ask(&machine, "CLOCK ADVANCE 1d");
    }
    restart(&machine);
    assert_int_equal(entries_of(&machine, 0), entries);
    machine_fini(&machine);
    return bytes;
}

static void a_run_logs_one_entry_however_long_the_history(void **state)
{
    g_autofree char *result = g_strnfill(100, 'r');
    size_t none = logged_by_a_late_run("HISTORY 0", 0, result);
    size_t one = logged_by_a_late_run("HISTORY 1", 1, result);
    size_t hundred = logged_by_a_late_run("HISTORY 100", 100, result);

    (void)state;
    assert_in_range(one - none, strlen(result), strlen(result) + MOST_ENTRY_RECORD_BYTES);
    assert_in_range(hundred, one, one + 4);
    printf("# note: a run with a result of %zu bytes logs %zu with no history, %zu with 1 entry "
           "and %zu with 100\n",
           strlen(result), none, one, hundred);
}

/* Runs that are late have longer entries than those that they replace. */
static void longer_entries_do_not_pass_the_limit(void **state)
{
    enum {
        FEW = 1000
    };
    struct machine machine;

    (void)state;
    start_with_schedules(&machine, FEW, "");
    ask(&machine, "CONFIG SET history-memory 100000");
    for (int run = 0; run < DEFAULT_HISTORY; run++)
        run_all_at_once(&machine, FEW);
    assert_in_range(history_bytes(&machine), 95000, 100000);
    ask(&machine, "CLOCK ADVANCE 12h");
    for (int run = 0; run < DEFAULT_HISTORY; run++)
        run_all_at_once(&machine, FEW);
    for (int id = 0; id < FEW; id++)
        assert_in_range(entries_of(&machine, id), 1, DEFAULT_HISTORY - 1);
    machine_fini(&machine);
}

/* Answers use up the room that is ready, and then wait for the log to prepare more. */
static void a_log_that_is_behind_is_not_a_full_disk(void **state)
{
    struct machine machine;

    (void)state;
    machine_init(&machine, 1, 16384);
    restart(&machine);
    ask(&machine, "ENQUEUE q x ID 0 ATTEMPTS UNLIMITED BACKOFF 0");
    for (int attempt = 1; attempt < 3000; attempt++) {
        g_autofree char *error = g_strdup_printf("%0*d", attempt % 1000, attempt);

        ask(&machine, "NACK q %.15s ERROR %s", strstr(ask(&machine, "TAKE q"), "\nr-") + 1, error);
        assert_contains(ask(&machine, "HISTORY q 0 COUNT 1"), error);
        machine_turn(&machine);
        machine_step(&machine, FILE_LOG_COMMIT);
    }
    machine_fini(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_full_histories_stay_within_the_default_limit),
        cmocka_unit_test(a_run_logs_one_entry_however_long_the_history),
        cmocka_unit_test(longer_entries_do_not_pass_the_limit),
        cmocka_unit_test(a_log_that_is_behind_is_not_a_full_disk),
    };

    return RUN_TESTS(tests);
}
