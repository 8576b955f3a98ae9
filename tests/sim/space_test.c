/* The log's size under churn, and a disk that fills up. */
#include "support/ask.h"
#include "support/check.h"

enum {
    SEGMENT_BYTES = 16384
};

static bool take_and_answer(struct machine *machine, const char *verb, const char *options)
{
    const char *receipt = strstr(ask(machine, "TAKE q"), "\nr-");

    if (receipt)
        assert_string_equal(ask(machine, "%s q %.15s %s", verb, receipt + 1, options), ":1\r\n");
    return receipt != NULL;
}

/* The bound of twice the live data plus 128 MiB, in units of the default segment. */
static void assert_within_bound(const struct machine *machine)
{
    assert_in_range(fake_disk_used_bytes(machine->disk), 0,
                    2 * (uint64_t)store_core(machine->store)->live_bytes + 16 * SEGMENT_BYTES);
}

static void disk_use_follows_the_live_data(void **state)
{
    struct machine machine;

    (void)state;
    machine_init(&machine, 1, SEGMENT_BYTES);
    restart(&machine);
    for (int i = 0; i < 3000; i++)
        ask(&machine, "ENQUEUE far %0100d DELAY 3650d", i);
    ask(&machine, "ENQUEUE q periodic ID p EVERY 1ms CATCHUP AT 1000000000000 PRIORITY -1");
    for (int i = 0; i < 30000; i++) {
        if (i % 2)
            ask(&machine, "ENQUEUE q %0200d", i);
        require(take_and_answer(&machine, "ACK", ""));
        assert_within_bound(&machine);
    }
    restart(&machine);
    assert_string_equal(ask(&machine, "PURGE far ALL"), ":3000\r\n");
    require(machine_settle(&machine));
    assert_within_bound(&machine);
    machine_fini(&machine);
}

static int fill(struct machine *machine, int payload_bytes)
{
    int count = 0;

    /* Priorities scatter the order of delivery over the whole log. */
    while (ask(machine, "ENQUEUE q %0*d PRIORITY %d", payload_bytes, count,
               (int)random_below(&machine->random, 1000))[0] == '$')
        count++;
    assert_contains(machine->sessions[0].reply.buffer.data, "-FULL ");
    return count;
}

static void a_full_disk_can_be_drained_and_filled_again(void **state)
{
    static const int payload_bytes[] = {1, 100, 3000, 20000};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(payload_bytes); i++) {
        struct machine machine;
        int drained = 0;

        machine_init(&machine, i, SEGMENT_BYTES);
        machine.disk->capacity_bytes = 30 * SEGMENT_BYTES;
        restart(&machine);

        int filled = fill(&machine, payload_bytes[i]);

        restart(&machine);
        for (int failed = 0; failed < MIN(filled, 200); failed++)
            require(take_and_answer(&machine, "NACK", "SNOOZE ERROR 'not yet'"));
        while (take_and_answer(&machine, "ACK", ""))
            drained++;
        assert_int_equal(drained, filled);
        require(machine_settle(&machine));
        assert_true(fill(&machine, payload_bytes[i]) > filled / 2);
        machine_fini(&machine);
    }
}

/* The job and its replacement came in two batches, so its copy is larger than any in the log. */
static void a_job_that_has_grown_is_compacted(void **state)
{
    struct machine machine;

    (void)state;
    machine_init(&machine, 1, SEGMENT_BYTES);
    restart(&machine);
    ask(&machine, "ENQUEUE q %0*d ID grown", 20 * SEGMENT_BYTES, 0);
    require(machine_settle(&machine));
    require(strstr(ask(&machine, "TAKE q"), "\nr-"));
    require(machine_settle(&machine));
    ask(&machine, "ENQUEUE q %0*d ID grown REPLACE", 20 * SEGMENT_BYTES, 1);
    for (int i = 0; i < 600; i++) {
        require(machine_settle(&machine));
        ask(&machine, "ENQUEUE churn %0*d ID only REPLACE", SEGMENT_BYTES / 2, i);
    }
    assert_in_range(store_log_status(machine.store)->used_bytes, 0,
                    3 * (uint64_t)store_core(machine.store)->live_bytes);
    machine_fini(&machine);
}

/* The reserve is whole, so there is nothing for compaction to do, and nothing to wait for. */
static void an_answer_too_large_for_the_disk_is_refused(void **state)
{
    struct machine machine;

    (void)state;
    machine_init(&machine, 1, SEGMENT_BYTES);
    machine.disk->capacity_bytes = 12 * SEGMENT_BYTES;
    restart(&machine);
    for (int i = 0; i < 30; i++)
        ask(&machine, "ENQUEUE q %01000d KEEP 1h", i);

    const char *receipt = strstr(ask(&machine, "TAKE q"), "\nr-");

    require(receipt);
    assert_contains(ask(&machine, "ACK q %.15s RESULT %0*d", receipt + 1, 8 * SEGMENT_BYTES, 0),
                    "-FULL ");
    require(take_and_answer(&machine, "ACK", ""));
    machine_fini(&machine);
}

static void start_small(struct machine *machine, int segments)
{
    machine_init(machine, 1, SEGMENT_BYTES);
    machine->disk->capacity_bytes = (size_t)segments * SEGMENT_BYTES;
    restart(machine);
}

static void a_full_disk_refuses_an_id_that_the_transaction_frees(void **state)
{
    struct machine machine;

    (void)state;
    start_small(&machine, 30);
    ask(&machine, "ENQUEUE mine x ID k");

    g_autofree char *receipt = g_strndup(strstr(ask(&machine, "TAKE mine"), "\nr-") + 1, 15);

    fill(&machine, 3000);
    ask(&machine, "MULTI");
    ask(&machine, "GUARD mine %s", receipt);
    ask(&machine, "ACK mine %s", receipt);
    ask(&machine, "ENQUEUE mine %0*d ID k", 20 * SEGMENT_BYTES, 0);
    assert_contains(ask(&machine, "EXEC"), "FULL ");
    assert_string_equal(ask(&machine, "ACK mine %s", receipt), ":1\r\n");
    machine_fini(&machine);
}

/* With a long name, removing the dead jobs takes more than the room that is kept for work. */
static void a_transaction_removes_only_what_it_has_room_for(void **state)
{
    g_autofree char *name = g_strnfill(200, 'd');
    struct machine machine;

    (void)state;
    start_small(&machine, 200);
    for (int i = 0; i < 1500; i++) {
        ask(&machine, "ENQUEUE %s x", name);
        ask(&machine, "NACK %s %.15s DEAD", name,
            strstr(ask(&machine, "TAKE %s", name), "\nr-") + 1);
    }
    ask(&machine, "ENQUEUE %s x ID last", name);
    fill(&machine, 3000);
    ask(&machine, "MULTI");
    ask(&machine, "QSET %s KEEPDEAD 0", name);
    ask(&machine, "TAKE %s", name);
    assert_contains(ask(&machine, "EXEC"), "last");
    require(machine_settle(&machine));
    assert_int_equal(store_core(machine.store)->jobs[JOB_DEAD], 0);
    machine_fini(&machine);
}

/* Each PAUSE and RESUME logs all the queue's settings, with the list that came before them. */
static void a_transaction_has_room_for_the_list_of_waits_that_it_sets(void **state)
{
    struct machine machine;
    int ran = 0;

    (void)state;
    start_small(&machine, 30);
    fill(&machine, 3000);
    for (int round = 0; round < 60; round++) {
        const struct core *core = store_core(machine.store);

        ask(&machine, "QSET q BACKOFF DEFAULT");
        ask(&machine, "MULTI");
        ask(&machine, "QSET q BACKOFF '1s,%1000s'", "2s");
        for (int pairs = round % 7; pairs > 0; pairs--) {
            ask(&machine, "PAUSE q");
            ask(&machine, "RESUME q");
        }
        if (ask(&machine, "EXEC")[0] != '*')
            continue;
        ran++;
        assert_in_range(core->records.size, 0, core->room_limit);
    }
    assert_true(ran > 10);
    machine_fini(&machine);
}

static void a_transaction_leaves_most_removals_for_later(void **state)
{
    struct machine machine;

    (void)state;
    machine_init(&machine, 1, 64 * SEGMENT_BYTES);
    restart(&machine);
    for (int i = 0; i < 10000; i++)
        ask(&machine, "JOBLOAD q id %d payload x state dead", i);
    ask(&machine, "MULTI");
    ask(&machine, "QSET q KEEPDEAD 0");
    ask(&machine, "JOB q 9999");
    ask(&machine, "DBSIZE");
    assert_string_equal(ask(&machine, "EXEC"), "*3\r\n+OK\r\n*-1\r\n:5904\r\n");
    require(machine_settle(&machine));
    assert_string_equal(ask(&machine, "DBSIZE"), ":0\r\n");
    machine_fini(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(disk_use_follows_the_live_data),
        cmocka_unit_test(a_full_disk_can_be_drained_and_filled_again),
        cmocka_unit_test(a_job_that_has_grown_is_compacted),
        cmocka_unit_test(an_answer_too_large_for_the_disk_is_refused),
        cmocka_unit_test(a_full_disk_refuses_an_id_that_the_transaction_frees),
        cmocka_unit_test(a_transaction_removes_only_what_it_has_room_for),
        cmocka_unit_test(a_transaction_has_room_for_the_list_of_waits_that_it_sets),
        cmocka_unit_test(a_transaction_leaves_most_removals_for_later),
    };

    return RUN_TESTS(tests);
}
