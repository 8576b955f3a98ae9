/* Payloads beyond memory: the limit, reading ahead, the file's size, and a disk that fails. */
#include "core/payload_transfers.h"
#include "request/dispatch.h"
#include "request/payload_reply.h"
#include "support/ask.h"
#include "support/check.h"

#include <errno.h>

enum {
    SEGMENT_BYTES = 65536,
    PAYLOAD_BYTES = 1000,
    LIMIT_BYTES = 100000
};

static int setup(void **state)
{
    struct machine *machine = *state = g_new(struct machine, 1);

    machine_init(machine, 1, SEGMENT_BYTES);
    machine->settings.payload_memory_bytes = LIMIT_BYTES;
    restart(machine);
    return 0;
}

static const struct payloads *payloads_of(const struct machine *machine)
{
    return &store_spill(machine->store)->payloads;
}

static const char *enqueue(struct machine *machine, int number, const char *options)
{
    return ask(machine, "ENQUEUE q %0*d ID j%d %s", PAYLOAD_BYTES, number, number, options);
}

static void fill(struct machine *machine, int count, const char *options)
{
    for (int i = 0; i < count; i++)
        assert_int_equal(enqueue(machine, i, options)[0], '$');
    require(machine_settle(machine));
}

static void make_all_cold(struct machine *machine)
{
    ask(machine, "CONFIG SET payload-memory 1");
    require(machine_settle(machine));
    assert_int_equal(payloads_memory_bytes(payloads_of(machine)), 0);
}

static void assert_has_payload(const char *reply, int number)
{
    g_autofree char *payload = g_strdup_printf("\n%0*d\r", PAYLOAD_BYTES, number);

    assert_contains(reply, payload);
}

static void assert_takes(struct machine *machine, int number)
{
    assert_has_payload(ask(machine, "TAKE q NOACK"), number);
}

static void pass_time(struct machine *machine, const char *duration)
{
    ask(machine, "CLOCK ADVANCE %s", duration);
    require(machine_settle(machine));
}

static void memory_stays_within_the_limit_and_every_byte_comes_back(void **state)
{
    struct machine *machine = *state;

    fill(machine, 3000, "");
    for (int life = 0; life < 2; life++) {
        assert_in_range(payloads_memory_bytes(payloads_of(machine)), LIMIT_BYTES / 2, LIMIT_BYTES);
        assert_in_range(payloads_of(machine)->cold, 2900, 2950);
        assert_true(store_memory_bytes(machine->store) < 3000 * 130 + LIMIT_BYTES);
        restart(machine);
        require(machine_settle(machine));
    }
    for (int i = 0; i < 3000; i++)
        assert_takes(machine, i);
    require(machine_settle(machine));
    assert_int_equal(payloads_of(machine)->regions.used_bytes, 0);
    assert_true(machine_counts_only_queues(machine));
}

static void a_job_is_back_in_memory_before_it_falls_due(void **state)
{
    struct machine *machine = *state;

    for (int i = 0; i < 500; i++) {
        g_autofree char *delay = g_strdup_printf("DELAY %dms", 10000 + 100 * i);

        enqueue(machine, i, delay);
    }
    pass_time(machine, "9s");
    for (int i = -9; i < 500; i++) {
        pass_time(machine, "100ms");
        machine->scratch.is_stalled = true;
        if (i >= 0)
            assert_takes(machine, i);
        machine->scratch.is_stalled = false;
    }
}

static void a_backlog_is_read_ahead_of_its_takes(void **state)
{
    static const char *const options[] = {"", "GROUP a", "GROUP b"};
    struct machine *machine = *state;

    for (int kinds = 1; kinds <= 3; kinds += 2) {
        for (int i = 0; i < 600; i++)
            enqueue(machine, i, options[i % kinds]);
        for (int i = 0; i < 600; i++) {
            require(machine_settle(machine));
            machine->scratch.is_stalled = i > 10;
            assert_takes(machine, i);
            machine->scratch.is_stalled = false;
        }
    }
}

static void other_queues_go_on_while_the_disk_hangs(void **state)
{
    struct machine *machine = *state;

    fill(machine, 2, "DELAY 1h");
    make_all_cold(machine);
    machine->scratch.is_stalled = true;
    assert_string_equal(machine_say(machine, 1, bytes_of("BTAKE q")), "");
    ask(machine, "RESCHEDULE q j1 DELAY 0");
    ask(machine, "ENQUEUE other x");
    assert_contains(ask(machine, "TAKE other"), "other");
    require(machine_settle(machine));
    assert_int_equal(machine->wakeups->len, 0);
    machine->scratch.is_stalled = false;
    assert_string_equal(ask(machine, "QLEN q"), ":1\r\n");
    assert_int_equal(machine->wakeups->len, 1);
}

static void a_full_disk_refuses_new_jobs_and_lets_workers_drain(void **state)
{
    struct machine *machine = *state;
    int count = 300;

    fill(machine, count, "");
    machine->scratch.write_error = ENOSPC;
    while (enqueue(machine, count, "")[0] == '$' && ++count < 1000)
        require(machine_settle(machine));
    assert_contains(enqueue(machine, count, ""), "-FULL payload-memory is used up, and payloads "
                                                 "cannot be written to disk: No space left");
    assert_contains(ask(machine, "INFO payloads"), "payloads_refused:1");
    for (int i = 0; i < 100; i++)
        assert_takes(machine, i);
    pass_time(machine, "2s");
    assert_contains(enqueue(machine, count, ""), "-FULL ");
    machine->scratch.write_error = 0;
    pass_time(machine, "2s");
    assert_int_equal(enqueue(machine, count, "")[0], '$');
    for (int i = 100; i <= count; i++)
        assert_takes(machine, i);
}

static void a_write_error_is_forgotten_once_nothing_is_left_to_write(void **state)
{
    struct machine *machine = *state;

    machine->scratch.write_error = ENOSPC;
    fill(machine, 95, "");
    assert_true(payloads_are_refused(payloads_of(machine)));
    ask(machine, "QDEL q");
    machine->scratch.write_error = 0;
    pass_time(machine, "2s");
    machine->scratch.is_stalled = true;
    fill(machine, 200, "");
}

static struct job *job_named(const struct machine *machine, const char *id)
{
    return queue_find_job(queue_find(store_core(machine->store), bytes_of("q")), bytes_of(id));
}

/* Whether the loop, at the end of this turn, would begin another without being woken. */
static bool turns_again(struct machine *machine)
{
    int64_t now_us = machine->service.test_uptime_us;

    return spill_submit(store_spill(machine->store), store_core(machine->store), now_us) <= now_us;
}

/* Unlike machine_say, it takes no turn. */
static enum execution dispatch_only(struct machine *machine, const char *line)
{
    g_auto(GStrv) texts = g_strsplit(line, " ", 0);
    struct bytes words[8];
    struct request request = {0, words};

    for (; texts[request.count]; request.count++)
        words[request.count] = bytes_of(texts[request.count]);
    return dispatch_request(&machine->sessions[2], &request);
}

/* Leaves that many cold jobs that are due in 10 s, on a disk that ends no read. */
static void stall_with_cold_jobs(struct machine *machine, int count)
{
    machine->scratch.is_stalled = false;
    ask(machine, "QDEL q");
    fill(machine, count, "DELAY 10s");
    make_all_cold(machine);
    ask(machine, "CONFIG SET payload-memory 16mb");
    machine->scratch.is_stalled = true;
}

static void reads_that_have_time_go_few_at_once_unless_there_are_many(void **state)
{
    struct machine *machine = *state;

    stall_with_cold_jobs(machine, 100);
    pass_time(machine, "9500ms");
    assert_int_equal(machine->scratch.reads.length, 2);

    stall_with_cold_jobs(machine, 2000);
    pass_time(machine, "9500ms");
    assert_int_equal(machine->scratch.reads.length, 20);

    stall_with_cold_jobs(machine, 100);
    dispatch_only(machine, "PEEK q COUNT 100");
    assert_false(turns_again(machine));
    assert_int_equal(machine->scratch.reads.length, 20);
}

static void reads_that_have_time_do_not_hold_up_one_that_is_awaited(void **state)
{
    struct machine *machine = *state;

    stall_with_cold_jobs(machine, 100);
    pass_time(machine, "9500ms");
    dispatch_only(machine, "JOB q j99");
    assert_false(turns_again(machine));
    assert_int_equal(machine->scratch.reads.length, 20);
}

static void new_jobs_go_on_when_room_is_made_without_a_write(void **state)
{
    struct machine *machine = *state;

    ask(machine, "ENQUEUE q %0*d ID large", (int)(9 * MIB), 0);
    require(machine_settle(machine));

    struct payload *payload = payload_pin(job_named(machine, "large"));

    require(machine_settle(machine));
    payload_unpin(payload);
    assert_int_equal(dispatch_only(machine, "ENQUEUE other x"), DEFERRED);
    assert_true(turns_again(machine));
    assert_int_equal(dispatch_only(machine, "ENQUEUE other x"), EXECUTED);
    assert_false(turns_again(machine));
}

static void the_log_goes_on_when_a_worker_that_is_owed_a_payload_leaves(void **state)
{
    struct machine *machine = *state;

    fill(machine, 3, "");
    make_all_cold(machine);
    dispatch_only(machine, "MULTI");
    dispatch_only(machine, "TAKE q NOACK");
    dispatch_only(machine, "TAKE q NOACK");
    assert_int_equal(dispatch_only(machine, "EXEC"), DEFERRED);
    require(machine_settle(machine));
    assert_int_equal(dispatch_only(machine, "EXEC"), EXECUTED);
    assert_int_equal(payloads_of(machine)->owed, 1);
    payload_reply_fini(&machine->sessions[2].reply);
    assert_true(turns_again(machine));
    assert_false(turns_again(machine));
}

static void a_queue_catches_up_while_another_waits_for_a_read(void **state)
{
    struct machine *machine = *state;

    for (int i = 0; i < 3000; i++)
        ask(machine, "ENQUEUE other x");
    fill(machine, 1, "DELAY 1h");
    make_all_cold(machine);
    machine->scratch.is_stalled = true;
    machine_say(machine, 1, bytes_of("BTAKE q"));
    ask(machine, "RESCHEDULE q j0 DELAY 0");
    require(machine_settle(machine));
    assert_int_equal(dispatch_only(machine, "QLEN q"), DEFERRED);
    assert_false(machine->service.catching_up);
    ask(machine, "QDEL other");
    assert_int_equal(dispatch_only(machine, "QLEN other"), DEFERRED);
    assert_true(machine->service.catching_up);
}

static void damage(struct machine *machine, const char *id)
{
    ((char *)fake_scratch_payload(job_named(machine, id)).data)[7] ^= 1;
}

static void a_noack_take_that_is_overtaken_waits_again(void **state)
{
    struct machine *machine = *state;

    fill(machine, 3, "");
    make_all_cold(machine);
    damage(machine, "j1");
    assert_int_equal(dispatch_only(machine, "TAKE q NOACK"), DEFERRED);
    assert_takes(machine, 0);
    for (int reads = 0; reads < 2; reads++) {
        assert_int_equal(dispatch_only(machine, "TAKE q NOACK"), DEFERRED);
        assert_int_equal(machine->sessions[2].pins->len, 1);
        require(machine_settle(machine));
    }
    assert_int_equal(dispatch_only(machine, "TAKE q NOACK"), EXECUTED);
    assert_int_equal(payloads_of(machine)->owed, 0);
    assert_null(job_named(machine, "j2"));
}

static void a_transaction_waits_for_the_payloads_of_each_queue(void **state)
{
    struct machine *machine = *state;

    fill(machine, 1, "");
    ask(machine, "ENQUEUE other %0*d", PAYLOAD_BYTES, 7);
    make_all_cold(machine);
    ask(machine, "MULTI");
    ask(machine, "TAKE q NOACK");
    ask(machine, "TAKE other NOACK");
    assert_has_payload(ask(machine, "EXEC"), 7);
    assert_int_equal(machine->gaps, 0);
}

static void a_damaged_copy_holds_up_only_its_own_job(void **state)
{
    struct machine *machine = *state;

    fill(machine, 4, "");
    make_all_cold(machine);
    damage(machine, "j0");
    damage(machine, "j2");
    assert_takes(machine, 1);
    assert_takes(machine, 3);
    assert_string_equal(ask(machine, "TAKE q"), "*-1\r\n");
    assert_contains(ask(machine, "JOB q j0"), "payload\r\n$-1\r\n");
    assert_contains(ask(machine, "JOB q j0"), "payload-unreadable");
    assert_contains(ask(machine, "INFO payloads"), "payloads_unreadable:2");
    damage(machine, "j2");
    pass_time(machine, "6s");
    assert_takes(machine, 2);
    restart(machine);
    assert_takes(machine, 0);
}

static void an_ordered_group_waits_for_its_damaged_job(void **state)
{
    struct machine *machine = *state;

    ask(machine, "QSET q ORDERED yes");
    fill(machine, 2, "GROUP a");
    enqueue(machine, 2, "GROUP b");
    make_all_cold(machine);
    damage(machine, "j0");
    assert_takes(machine, 2);
    assert_string_equal(ask(machine, "TAKE q"), "*-1\r\n");
    ask(machine, "CANCEL q j0");
    assert_takes(machine, 1);
    assert_int_equal(payloads_of(machine)->unreadable, 0);
}

static void waiters_are_served_once_the_disk_reads_again(void **state)
{
    struct machine *machine = *state;

    fill(machine, 200, "");
    make_all_cold(machine);
    machine->scratch.read_error = EIO;
    assert_string_equal(machine_say(machine, 1, bytes_of("BTAKE q NOACK")), "");
    pass_time(machine, "20s");
    assert_int_equal(payloads_of(machine)->unreadable, 200);
    machine->scratch.read_error = 0;
    pass_time(machine, "5s");
    assert_int_equal(payloads_of(machine)->unreadable, 0);
    assert_int_equal(machine->wakeups->len, 1);
    assert_string_equal(ask(machine, "QLEN q"), ":199\r\n");
}

static void a_reply_with_a_wrong_byte_is_never_sent(void **state)
{
    struct machine *machine = *state;

    fill(machine, 3, "");
    make_all_cold(machine);
    assert_has_payload(ask(machine, "JOBS q"), 2);
    require(machine_settle(machine));
    machine->scratch.flips_bits = true;
    assert_string_equal(ask(machine, "JOBS q"), "");
    assert_true(machine->sessions[0].closing);
}

static void a_job_taken_with_noack_stays_in_the_log_until_its_payload_is_read(void **state)
{
    struct machine *machine = *state;

    fill(machine, 2, "");
    make_all_cold(machine);
    damage(machine, "j1");
    ask(machine, "MULTI");
    ask(machine, "TAKE q NOACK");
    ask(machine, "TAKE q NOACK");
    machine_say(machine, 0, bytes_of("EXEC"));
    assert_true(machine->failed);
    assert_contains(machine->failure.text, "taken with NOACK");
    store_flush(machine->store);
    assert_false(file_log_step(machine->log, FILE_LOG_COMMIT));
    machine_stop(machine, false);
    restart(machine);
    assert_takes(machine, 0);
    assert_takes(machine, 1);
}

static void compaction_keeps_the_log_until_it_can_read_what_it_must_copy(void **state)
{
    struct machine *machine = *state;

    fill(machine, 50, "DELAY 1h");
    make_all_cold(machine);
    damage(machine, "j7");
    for (int i = 0; i < 1000; i++) {
        ask(machine, "ENQUEUE churn %0*d", PAYLOAD_BYTES, i);
        ask(machine, "TAKE churn NOACK");
    }
    require(machine_settle(machine));
    assert_int_equal(store_stats(machine->store).compactions, 0);
    damage(machine, "j7");
    pass_time(machine, "1h");
    assert_true(store_stats(machine->store).compactions > 0);
    restart(machine);
    for (int i = 0; i < 50; i++)
        assert_takes(machine, i);
}

static size_t bytes_on_disk(const struct machine *machine)
{
    size_t bytes = 0;

    for (size_t i = 0; i < machine->scratch.content->len; i++)
        bytes += machine->scratch.content->data[i] != 0;
    return bytes;
}

static void the_file_stays_within_three_times_what_is_live(void **state)
{
    struct machine *machine = *state;

    ask(machine, "ENQUEUE large %0*d", 3 * SEGMENT_BYTES, 1);
    fill(machine, 4000, "");
    assert_true(bytes_on_disk(machine) > 4000 * PAYLOAD_BYTES);
    ask(machine, "QDEL large");
    for (int i = 0; i < 4000; i++) {
        if (i % 7 > 0)
            ask(machine, "CANCEL q j%d", i);
    }
    require(machine_settle(machine));
    assert_in_range(bytes_on_disk(machine), 1, 3 * (4000 / 7 + 1) * PAYLOAD_BYTES + SEGMENT_BYTES);
    for (int i = 0; i < 4000; i += 7)
        assert_takes(machine, i);
}

static void the_limit_may_come_and_go_under_existing_jobs(void **state)
{
    struct machine *machine = *state;

    ask(machine, "CONFIG SET payload-memory 0 maxmemory 600kb");
    ask(machine, "ENQUEUE batch x ID all PAUSED");
    fill(machine, 500, "GROUP g PARENT batch all");
    assert_contains(ask(machine, "ENQUEUE q %0100000d", 0),
                    "'maxmemory'. Setting 'payload-memory'");

    uint64_t before = machine_fingerprint(machine);

    make_all_cold(machine);
    assert_int_equal(machine_fingerprint(machine), before);
    assert_int_equal(payloads_of(machine)->cold, 501);
    assert_int_equal(ask(machine, "ENQUEUE large %01000000d", 0)[0], '$');
    ask(machine, "CONFIG SET maxmemory 10kb");
    assert_string_equal(enqueue(machine, 500, ""),
                        "-OOM command not allowed when used memory > 'maxmemory'.\r\n");
    ask(machine, "CONFIG SET payload-memory 0");
    for (int i = 0; i < 500; i++)
        assert_takes(machine, i);
    assert_contains(ask(machine, "JOB batch all"), "children-done\r\n:500\r\n");
}

#define TEST(name) machine_test_with(name, setup)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(memory_stays_within_the_limit_and_every_byte_comes_back),
        TEST(a_job_is_back_in_memory_before_it_falls_due),
        TEST(a_backlog_is_read_ahead_of_its_takes),
        TEST(other_queues_go_on_while_the_disk_hangs),
        TEST(a_full_disk_refuses_new_jobs_and_lets_workers_drain),
        TEST(a_write_error_is_forgotten_once_nothing_is_left_to_write),
        TEST(reads_that_have_time_go_few_at_once_unless_there_are_many),
        TEST(reads_that_have_time_do_not_hold_up_one_that_is_awaited),
        TEST(new_jobs_go_on_when_room_is_made_without_a_write),
        TEST(the_log_goes_on_when_a_worker_that_is_owed_a_payload_leaves),
        TEST(a_queue_catches_up_while_another_waits_for_a_read),
        TEST(a_noack_take_that_is_overtaken_waits_again),
        TEST(a_transaction_waits_for_the_payloads_of_each_queue),
        TEST(a_damaged_copy_holds_up_only_its_own_job),
        TEST(an_ordered_group_waits_for_its_damaged_job),
        TEST(waiters_are_served_once_the_disk_reads_again),
        TEST(a_reply_with_a_wrong_byte_is_never_sent),
        TEST(a_job_taken_with_noack_stays_in_the_log_until_its_payload_is_read),
        TEST(compaction_keeps_the_log_until_it_can_read_what_it_must_copy),
        TEST(the_file_stays_within_three_times_what_is_live),
        TEST(the_limit_may_come_and_go_under_existing_jobs),
    };

    return RUN_TESTS(tests);
}
