/* Long lists take many slices, say what one step would, and outlast changes between slices. */
#include "request/background.h"
#include "request/dispatch.h"
#include "support/ask.h"
#include "support/check.h"

enum {
    ITEMS = 3000,
    LEAST_SLICES = 10,
    QUEUES = 20000,
    LISTER = 1 /* the session */
};

static const char *const lists[] = {"PEEK q COUNT 10000",         "JOBS q COUNT 10000",
                                    "JOBS q COUNT 10000 GROUP g", "CHILDREN top all COUNT 10000",
                                    "SCHEDULES s COUNT 10000",    "FAILING f COUNT 10000",
                                    "GROUPS s COUNT 10000"};

static void fail_a_job(struct machine *machine, int number)
{
    ask(machine, "ENQUEUE f x ID j%d", number);

    const char *start = strstr(ask(machine, "TAKE f"), "\nr-");

    require(start);

    g_autofree char *receipt = g_strndup(start + 1, strcspn(start + 1, "\r"));

    assert_string_equal(ask(machine, "NACK f %s DELAY 1h", receipt), ":1\r\n");
}

static void fill(struct machine *machine)
{
    ask(machine, "ENQUEUE top x ID all PAUSED");
    for (int i = 0; i < ITEMS; i++) {
        ask(machine, "ENQUEUE q p%d GROUP g PARENT top all PRIORITY %d", i, i % 7);
        ask(machine, "ENQUEUE s x ID j%d EVERY 1h GROUP g%d", i, i);
        fail_a_job(machine, i);
    }
}

/* Returns whether the reply is whole. */
static bool run_slice(struct machine *machine, const char *line)
{
    struct session *session = &machine->sessions[LISTER];
    g_auto(GStrv) texts = g_strsplit(line, " ", -1);
    struct bytes words[8];
    struct request request = {0, words};

    for (; texts[request.count]; request.count++)
        words[request.count] = bytes_of(texts[request.count]);
    session->reply.buffer.size = 0;

    bool is_whole = dispatch_request(session, &request) == EXECUTED;

    assert_int_equal(session->reply.buffer.size > 0, is_whole);
    *buffer_reserve(&session->reply.buffer, 1) = '\0';
    return is_whole;
}

static size_t count_slices(struct machine *machine, const char *line)
{
    size_t slices = 1;

    require(machine_settle(machine));
    while (!run_slice(machine, line))
        require(++slices < 1000);
    return slices;
}

static const char *listed(const struct machine *machine)
{
    return machine->sessions[LISTER].reply.buffer.data;
}

static void assert_as_in_one_step(struct machine *machine, const char *line)
{
    ask(machine, "MULTI");
    ask(machine, "%s", line);
    assert_true(strcmp(ask(machine, "EXEC") + strlen("*1\r\n"), listed(machine)) == 0);
}

static void slices_give_what_one_step_gives(void **state)
{
    fill(*state);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        assert_in_range(count_slices(*state, lists[i]), LEAST_SLICES, 2 * LEAST_SLICES);
        assert_contains(listed(*state), "*3000\r\n");
        assert_as_in_one_step(*state, lists[i]);
    }
    assert_int_equal(count_slices(*state, "PEEK q COUNT 256"), 1);
}

static void a_group_is_listed_in_the_order_of_its_queue(void **state)
{
    for (int i = 0; i < ITEMS; i += 3) {
        long long at_ms = MACHINE_START_US / 1000 + i * 37 % 1000;

        ask(*state, "ENQUEUE q x GROUP g PRIORITY %d", i % 7);
        ask(*state, "ENQUEUE q x GROUP g PRIORITY %d DELAY %dms", i % 5, i * 53 % 1000);
        ask(*state, "ENQUEUE q x GROUP g AT %lld", at_ms);
    }
    ask(*state, "CLOCK ADVANCE 300ms");
    count_slices(*state, "PEEK q GROUP g COUNT 10000");
    assert_true(g_str_has_prefix(listed(*state), "*3000\r\n"));
    assert_as_in_one_step(*state, "PEEK q COUNT 10000");
}

static void cold_payloads_come_in_their_places(void **state)
{
    static const char line[] = "PEEK q COUNT 10000";
    struct machine *machine = *state;

    machine->settings.payload_memory_bytes = 1;
    restart(machine);
    for (int i = 0; i < ITEMS; i++)
        ask(machine, "ENQUEUE q %0300d DELAY 1h", i);
    require(machine_settle(machine));

    int64_t gaps = machine->gaps;
    const char *rest = ask(machine, line);

    assert_true(machine->gaps > gaps);
    for (int i = 0; i < ITEMS; i++) {
        g_autofree char *field = g_strdup_printf("payload\r\n$300\r\n%0300d\r\n", i);

        require(rest = strstr(rest, field));
    }
}

static void what_goes_between_slices_is_left_out(void **state)
{
    static const char *const changes[][2] = {{"PEEK q COUNT 10000", "TAKE q COUNT 10000"},
                                             {"JOBS q COUNT 10000 STATE leased", "QDEL q"},
                                             {"SCHEDULES s COUNT 10000", "QDEL s"},
                                             {"FAILING f COUNT 10000", "PURGE f ALL"}};

    fill(*state);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        require(machine_settle(*state));
        assert_false(run_slice(*state, changes[i][0]));
        assert_true(ask(*state, "%s", changes[i][1])[0] != '-');
        count_slices(*state, changes[i][0]);
        assert_true(
            g_str_has_prefix(listed(*state), i == 1 ? "*2\r\n$1\r\n0\r\n*256\r\n" : "*256\r\n"));
    }
}

static void a_list_that_is_cut_short_leaves_nothing_behind(void **state)
{
    fill(*state);
    require(machine_settle(*state));
    assert_false(run_slice(*state, "CHILDREN top all COUNT 10000"));
    ask(*state, "CANCEL top all CHILDREN");
    count_slices(*state, "CHILDREN top all COUNT 10000");
    assert_true(g_str_has_prefix(listed(*state), "-NOJOB "));
    assert_int_equal(count_slices(*state, "PEEK q COUNT 10000"), 1);
    assert_string_equal(listed(*state), "*0\r\n");
    assert_false(run_slice(*state, "GROUPS s COUNT 10000")); /* for its session to free */
}

/* As on a disk that is full, or whose commit hangs. Nothing else would end the loop's sleep. */
static void a_list_asks_for_the_next_turn_while_the_log_has_no_room(void **state)
{
    struct machine *machine = *state;

    for (int i = 0; i < ITEMS; i++)
        ask(machine, "ENQUEUE q x");
    require(machine_settle(machine));
    for (int i = 0; i < 2; i++) {
        ask(machine, "ENQUEUE large %0*d", MACHINE_TEST_SEGMENT_BYTES / 2, 0);
        machine_turn(machine);
    }
    require(!core_has_room(store_core(machine->store)));
    while (!run_slice(machine, "JOBS q COUNT 10000")) {
        assert_int_equal(background_wait_us(&machine->service), 0);
        machine_turn(machine);
    }
    assert_contains(listed(machine), "*3000\r\n");
    assert_true(background_wait_us(&machine->service) > 0);
}

static void queues_looks_only_where_names_can_fit(void **state)
{
    static const struct {
        const char *line;
        bool is_long;
        const char *start;
    } cases[] = {{"QUEUES", true, "*20000\r\n$2\r\nq0\r\n$2\r\nq1\r\n$3\r\nq10\r\n"},
                 {"QUEUES *9999", true, "*2\r\n$6\r\nq19999\r\n$5\r\nq9999\r\n"},
                 {"QUEUES [pq]7", true, "*1\r\n$2\r\nq7\r\n"},
                 {"QUEUES q1", false, "*1\r\n$2\r\nq1\r\n"},
                 {"QUEUES q", false, "*0\r\n"},
                 {"QUEUES q123*", false, "*111\r\n$4\r\nq123\r\n"},
                 {"QUEUES q9999?", false, "*0\r\n"},
                 {"QUEUES r*", false, "*0\r\n"}};

    for (int i = 0; i < QUEUES; i++)
        ask(*state, "ENQUEUE q%d x", i);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(count_slices(*state, cases[i].line), cases[i].is_long ? LEAST_SLICES : 1);
        assert_true(g_str_has_prefix(listed(*state), cases[i].start));
        assert_as_in_one_step(*state, cases[i].line);
    }
    count_slices(*state, "QUEUES q12\\3");
    assert_string_equal(listed(*state), "*1\r\n$4\r\nq123\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(slices_give_what_one_step_gives),
        machine_test(a_group_is_listed_in_the_order_of_its_queue),
        machine_test(cold_payloads_come_in_their_places),
        machine_test(what_goes_between_slices_is_left_out),
        machine_test(a_list_that_is_cut_short_leaves_nothing_behind),
        machine_test(a_list_asks_for_the_next_turn_while_the_log_has_no_room),
        machine_test(queues_looks_only_where_names_can_fit),
    };

    return RUN_TESTS(tests);
}
