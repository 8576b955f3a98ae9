/* A blocking take that finds a job, but no room for its reply, waits like any other. */
#include "support/ask.h"
#include "support/check.h"

enum {
    WORKER = 1 /* the session */
};

struct fixture {
    struct machine machine;
    struct session_methods methods;
    bool has_room;
};

static bool reserve(struct session *session, size_t bytes)
{
    return bytes == 0 || CONTAINER_OF(session->methods, struct fixture, methods)->has_room;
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(its_timeout_runs, set_up_in_memory, tear_down),
        cmocka_unit_test_setup_teardown(its_timeout_runs, set_up_on_disk, tear_down),
        cmocka_unit_test_setup_teardown(it_gets_the_job_when_there_is_room, set_up_in_memory,
                                        tear_down),
        cmocka_unit_test_setup_teardown(it_gets_the_job_when_there_is_room, set_up_on_disk,
                                        tear_down),
    };

    return RUN_TESTS(tests);
}
