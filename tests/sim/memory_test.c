/* What failures, results and idle queues do to the memory that maxmemory counts. */
#include "core/queue.h"
#include "support/ask.h"
#include "support/check.h"

#include <inttypes.h>

enum {
    LIMIT_BYTES = 1 << 20,
    STATUS_BYTES = 100,
    SHORT_TEXT_BYTES = 64,
    LONG_TEXT_BYTES = 2000,
    QUEUES = 1000,
    BATCH_JOBS = 100
};

static void start(struct machine *machine)
{
    machine_init(machine, 1, 8 << 20);
    restart(machine);
}

static int64_t used_bytes(const struct machine *machine)
{
    return store_held_bytes(machine->store);
}

static void set_maxmemory(struct machine *machine, int64_t bytes)
{
    assert_contains(ask(machine, "CONFIG SET maxmemory %" PRId64, bytes), "+OK");
}

/* Returns how many jobs fit. Their ids count from 0. */
static int fill(struct machine *machine)
{
    const char *reply;
    int count = 0;

    while ((reply = ask(machine, "ENQUEUE q %0100d ID %d KEEP 1h", 0, count))[0] == '$')
        count++;
    assert_contains(reply, "-OOM ");
    return count;
}

static char *take(struct machine *machine)
{
    return g_strndup(strstr(ask(machine, "TAKE q"), "\nr-") + 1, 15);
}

static void answer_next(struct machine *machine, const char *command, const char *words)
{
    g_autofree char *receipt = take(machine);

    assert_string_equal(ask(machine, "%s q %s %s", command, receipt, words), ":1\r\n");
}

static char *with_long_text(const char *words)
{
    return g_strdup_printf("%s %0*d", words, LONG_TEXT_BYTES, 0);
}

static struct notes notes_of(const struct machine *machine, int id)
{
    g_autofree char *text = g_strdup_printf("%d", id);

    return job_notes(
        queue_find_job(queue_find(store_core(machine->store), bytes_of("q")), bytes_of(text)));
}

static void errors_are_cut_past_maxmemory_and_logged_so(void **state)
{
    g_autofree char *failure = with_long_text("DELAY 1h ERROR");
    struct machine machine;

    (void)state;
    start(&machine);
    set_maxmemory(&machine, LIMIT_BYTES);

    int count = fill(&machine);

    set_maxmemory(&machine, LIMIT_BYTES + 10 * LONG_TEXT_BYTES);
    for (int i = 0; i < count; i++)
        answer_next(&machine, "NACK", failure);
    for (int life = 0; life < 2; life++) {
        assert_int_equal(notes_of(&machine, 0).error.size, LONG_TEXT_BYTES);
        assert_int_equal(notes_of(&machine, count - 1).error.size, SHORT_TEXT_BYTES);
        assert_in_range(used_bytes(&machine), LIMIT_BYTES,
                        LIMIT_BYTES + 10 * LONG_TEXT_BYTES +
                            count * (STATUS_BYTES + SHORT_TEXT_BYTES));
        restart(&machine);
    }
    machine_fini(&machine);
}

static void results_and_progress_are_kept_whatever_the_memory(void **state)
{
    g_autofree char *result = with_long_text("RESULT");
    g_autofree char *progress = with_long_text("PROGRESS");
    struct machine machine;

    (void)state;
    start(&machine);
    ask(&machine, "ENQUEUE q x ID 0 KEEP 1h");
    ask(&machine, "ENQUEUE q x ID 1");
    set_maxmemory(&machine, 1);
    answer_next(&machine, "ACK", result);
    answer_next(&machine, "EXTEND", progress);
    assert_int_equal(notes_of(&machine, 0).result.size, LONG_TEXT_BYTES);
    assert_int_equal(notes_of(&machine, 1).progress.size, LONG_TEXT_BYTES);
    machine_fini(&machine);
}

static void drain_queues(struct machine *machine)
{
    for (int i = 0; i < QUEUES; i++) {
        assert_contains(ask(machine, "ENQUEUE idle%d x", i), "@");
        ask(machine, "TAKE idle%d NOACK", i);
    }
    assert_true(machine_settle(machine));
}

static void idle_queues_give_way_to_jobs_the_oldest_first(void **state)
{
    struct machine machine;

    (void)state;
    start(&machine);
    set_maxmemory(&machine, LIMIT_BYTES);

    int count = fill(&machine);
    const struct core *core = store_core(machine.store);

    ask(&machine, "QDEL q");
    assert_true(machine_settle(&machine));
    drain_queues(&machine);
    assert_int_equal(core->kept_queues, QUEUES);
    assert_in_range(store_memory_bytes(machine.store), 0, used_bytes(&machine) / 10);

    set_maxmemory(&machine, used_bytes(&machine) - 1);
    assert_true(machine_settle(&machine));
    assert_int_equal(core->kept_queues, QUEUES - 1);
    assert_null(queue_find(core, bytes_of("idle0")));

    set_maxmemory(&machine, LIMIT_BYTES);
    assert_int_equal(fill(&machine), count);
    assert_true(machine_settle(&machine));
    assert_int_equal(core->kept_queues, 1);
    assert_int_equal(core->idle_bytes, 0);
    machine_fini(&machine);
}

static void idle_queues_go_in_steps(void **state)
{
    struct machine machine;

    (void)state;
    start(&machine);
    drain_queues(&machine);
    set_maxmemory(&machine, 1);
    machine_turn(&machine);
    assert_in_range(store_core(machine.store)->kept_queues, 1, QUEUES - 1);
    assert_true(machine_settle(&machine));
    assert_int_equal(store_core(machine.store)->kept_queues, 0);
    machine_fini(&machine);
}

/* The least maxmemory at which a job for an idle queue is accepted, to 16 bytes. */
static int64_t least_room(const char *payload_memory, bool guarded)
{
    struct machine machine;
    int64_t bytes = 0;

    start(&machine);
    ask(&machine, "CONFIG SET payload-memory %s", payload_memory);
    ask(&machine, "ENQUEUE q %01000d", 0);

    g_autofree char *receipt = take(&machine);

    for (bool accepted = false; !accepted;) {
        set_maxmemory(&machine, 0);
        ask(&machine, "ENQUEUE idle x");
        ask(&machine, "TAKE idle NOACK");
        set_maxmemory(&machine, bytes += 16);
        if (guarded) {
            ask(&machine, "MULTI");
            assert_contains(ask(&machine, "GUARD q %s", receipt), "+");
            ask(&machine, "ENQUEUE idle x");
        }
        accepted = !strstr(ask(&machine, guarded ? "EXEC" : "ENQUEUE idle x"), "OOM");
    }
    assert_in_range(used_bytes(&machine), bytes - 32, bytes);
    machine_fini(&machine);
    return bytes;
}

static void a_guarded_transaction_needs_the_same_room_as_its_command(void **state)
{
    (void)state;
    assert_int_equal(least_room("0", true), least_room("0", false));
    assert_int_equal(least_room("1mb", true), least_room("1mb", false));
}

/* Each group has a ready job, and each transaction gives a hundred of them a delayed one. */
static void jobs_in_a_new_state_of_their_group_stay_within_maxmemory(void **state)
{
    struct machine machine;
    int groups = 0;

    (void)state;
    start(&machine);
    ask(&machine, "ENQUEUE q x");

    g_autofree char *receipt = take(&machine);

    for (int i = 0; i < 10 * BATCH_JOBS; i++)
        ask(&machine, "ENQUEUE q x GROUP %d", i);

    int64_t limit = used_bytes(&machine) + 440 * BATCH_JOBS;

    set_maxmemory(&machine, limit);
    do {
        ask(&machine, "MULTI");
        ask(&machine, "GUARD q %s", receipt);
        for (int i = 0; i < BATCH_JOBS; i++)
            ask(&machine, "ENQUEUE q x GROUP %d DELAY 1h", groups++);
    } while (!strstr(ask(&machine, "EXEC"), "OOM"));
    assert_in_range(used_bytes(&machine), limit - 160 * BATCH_JOBS, limit);
    machine_fini(&machine);
}

static void a_job_of_a_group_is_replaced_when_memory_is_all_but_full(void **state)
{
    struct machine machine;

    (void)state;
    start(&machine);
    ask(&machine, "ENQUEUE q old ID k GROUP g");
    set_maxmemory(&machine, used_bytes(&machine) + 16);
    assert_string_equal(ask(&machine, "ENQUEUE q new ID k GROUP g REPLACE"), "$1\r\nk\r\n");
    machine_fini(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_are_cut_past_maxmemory_and_logged_so),
        cmocka_unit_test(results_and_progress_are_kept_whatever_the_memory),
        cmocka_unit_test(idle_queues_give_way_to_jobs_the_oldest_first),
        cmocka_unit_test(idle_queues_go_in_steps),
        cmocka_unit_test(a_guarded_transaction_needs_the_same_room_as_its_command),
        cmocka_unit_test(jobs_in_a_new_state_of_their_group_stay_within_maxmemory),
        cmocka_unit_test(a_job_of_a_group_is_replaced_when_memory_is_all_but_full),
    };

    return RUN_TESTS(tests);
}
