/* A take that finds no room for its reply waits like any other, or gives what needs none. */
#include "support/ask.h"
#include "support/check.h"

enum {
    WORKER = 1, /* the session */
    LARGE_BYTES = 3000
};

struct fixture {
    struct machine machine;
    struct session_methods methods;
    bool has_room;
};

static bool reserve(struct session *session, size_t bytes)
{
    return bytes < LARGE_BYTES || CONTAINER_OF(session->methods, struct fixture, methods)->has_room;
}

static bool has_ample_room(struct session *session)
{
    return CONTAINER_OF(session->methods, struct fixture, methods)->has_room;
}

static int set_up(void **state, int64_t payload_memory_bytes)
{
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    struct machine *machine = &fixture->machine;

    machine_init(machine, 1, MIB);
    machine->settings.payload_memory_bytes = payload_memory_bytes;
    restart(machine);
    fixture->methods = *machine->sessions[WORKER].methods;
    fixture->methods.reserve = reserve;
    fixture->methods.has_ample_room = has_ample_room;
    machine->sessions[WORKER].methods = &fixture->methods;
    ask(machine, "ENQUEUE q %01000d ID large", 0);
    require(machine_settle(machine));
    return 0;
}

static int set_up_in_memory(void **state)
{
    return set_up(state, 0);
}

static int set_up_on_disk(void **state)
{
    return set_up(state, 1);
}

static int tear_down(void **state)
{
    machine_fini(&((struct fixture *)*state)->machine);
    g_free(*state);
    return 0;
}

static struct session *begin_wait(struct machine *machine, const char *line)
{
    require(machine_say(machine, WORKER, bytes_of(line)) && machine_settle(machine));
    require(session_is_blocked(&machine->sessions[WORKER]));
    return &machine->sessions[WORKER];
}

static void its_timeout_runs(void **state)
{
    struct machine *machine = &((struct fixture *)*state)->machine;
    const struct session *worker = begin_wait(machine, "BTAKE q NOACK TIMEOUT 100ms");

    ask(machine, "CLOCK ADVANCE 100ms");
    assert_true(bytes_equal(buffer_bytes(&worker->reply.buffer), bytes_of("*-1\r\n")));
    assert_contains(ask(machine, "TAKE q"), "large");
}

static void it_gets_the_job_when_there_is_room(void **state)
{
    struct fixture *fixture = *state;
    struct session *worker = begin_wait(&fixture->machine, "BTAKE q");

    fixture->has_room = true;
    waiter_retry(&worker->waiter);
    require(machine_settle(&fixture->machine));
    assert_false(session_is_blocked(worker));
    assert_int_equal(store_core(fixture->machine.store)->jobs[JOB_LEASED], 1);
}

/* With one job in each, a busy worker would fall ever further behind. */
static void a_list_of_small_jobs_needs_none(void **state)
{
    struct machine *machine = &((struct fixture *)*state)->machine;

    for (int i = 0; i < 1000; i++)
        ask(machine, "ENQUEUE small x");
    require(machine_say(machine, WORKER, bytes_of("TAKE small COUNT 1000")));
    assert_in_range(store_core(machine->store)->jobs[JOB_LEASED], 200, 256);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(its_timeout_runs, set_up_in_memory, tear_down),
        cmocka_unit_test_setup_teardown(its_timeout_runs, set_up_on_disk, tear_down),
        cmocka_unit_test_setup_teardown(it_gets_the_job_when_there_is_room, set_up_in_memory,
                                        tear_down),
        cmocka_unit_test_setup_teardown(it_gets_the_job_when_there_is_room, set_up_on_disk,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_list_of_small_jobs_needs_none, set_up_in_memory,
                                        tear_down),
    };

    return RUN_TESTS(tests);
}
