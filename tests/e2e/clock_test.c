/* The real clocks: punctuality, rest, and steps of the wall clock by a stand-in. */
#include "support/client.h"

#include <signal.h>

static void no_job_is_early(void **state)
{
    g_autoptr(redisContext) producer = client_start(*state, NULL);
    g_autoptr(redisContext) worker = client_of(*state);

    for (int delay_ms = 1; delay_ms <= 30; delay_ms++) {
        int64_t sent_us = g_get_monotonic_time();

        send_only(worker, "BTAKE q NOACK");
        send_only(producer, "ENQUEUE q x DELAY %dms", delay_ms);
        assert_contains(hear(worker), "[q @");
        assert_true(g_get_monotonic_time() - sent_us >= delay_ms * 1000);
        hear(producer);

        long long due_ms = g_get_real_time() / 1000 + delay_ms;

        say(producer, "ENQUEUE q x AT %lld", due_ms);
        assert_contains(say(worker, "BTAKE q NOACK"), "[q @");
        assert_true(g_get_real_time() / 1000 >= due_ms);
    }
}

static void timeouts_leases_and_periods_run_on_the_real_clock(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);

    assert_string_equal(say(client, "BTAKE q TIMEOUT 20ms"), "nil");
    say(client, "ENQUEUE q x ID k LEASE 20ms BACKOFF 5ms");
    assert_contains(say(client, "BTAKE q"), " 1 1");
    assert_contains(say(client, "BTAKE q NOACK"), "[q k x  2 1");
    say(client, "ENQUEUE q x ID p EVERY 10ms TIMES 3");
    for (int i = 0; i < 3; i++)
        assert_contains(say(client, "BTAKE q NOACK"), "[q p x  1 1");
    assert_string_equal(say(client, "JOB q p"), "nil");
    assert_contains(say(client, "CLOCK ADVANCE 1s"), "--test-clock");
}

static char *read_proc(const struct server *server, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", server->pid, name);
    char *text;

    require(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

/* The CPU time and the number of wake-ups of the server's own threads. */
static char *activity(const struct server *server)
{
    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", server->pid);
    g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
    GString *text = g_string_new("");

    for (const char *task; (task = g_dir_read_name(listing));) {
        g_autofree char *comm_path = g_strdup_printf("task/%s/comm", task);
        g_autofree char *stat_path = g_strdup_printf("task/%s/schedstat", task);
        g_autofree char *name = read_proc(server, comm_path);
        g_autofree char *numbers = read_proc(server, stat_path);

        /* ThreadSanitizer has a thread of its own, which has the program's name. */
        if (g_ascii_strtoll(task, NULL, 10) == server->pid || g_str_has_prefix(name, "log-"))
            g_string_append(text, numbers);
    }
    return g_string_free(text, false);
}

static void an_idle_server_does_not_wake(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);

    say(client, "ENQUEUE q x DELAY 1h");
    say(client, "ENQUEUE q x ID k CRON %s", "0 0 29 2 *");
    send_only(client, "BTAKE q TIMEOUT 1h");
    for (int tries = 0; tries < 10; tries++) {
        g_autofree char *before = activity(*state);

        g_usleep(1500000);

        g_autofree char *after = activity(*state);

        require(before[0] != '\0' && before[0] != '0');
        if (strcmp(before, after) == 0)
            return;
    }
    fail_test("the server never came to rest");
}

static void set_stand_in(struct server *server, const char *name, const char *value)
{
    g_autofree char *path = g_build_filename(server->home, name, NULL);

    require(g_file_set_contents(path, value, -1, NULL));
}

static redisContext *start_with_stand_in(struct server *server)
{
    g_free(server->program);
    server->program = built_path("tests/stand-in-server");
    g_setenv("STAND_IN_CLOCK", server->home, true);
    return client_start(server, NULL);
}

static void enqueue_on_both_clocks(redisContext *client)
{
    say(client, "ENQUEUE q x ID delay DELAY 1h");
    say(client, "ENQUEUE q x ID at AT %lld", (long long)g_get_real_time() / 1000 + 3600000);
    g_usleep(2000); /* so that less than the whole hour remains, also on a fast machine */
}

static void a_step_of_the_clock_moves_at_and_not_delay(void **state)
{
    g_autoptr(redisContext) client = start_with_stand_in(*state);
    g_autoptr(redisContext) worker = client_of(*state);

    enqueue_on_both_clocks(client);
    send_only(worker, "BTAKE q COUNT 9");
    await_info(client, "blocked_clients", 1);
    set_stand_in(*state, "offset", "7200");
    assert_contains(hear(worker), "[[q at x ");
    assert_contains(say(client, "JOB q delay"), "state delayed");
    assert_contains(say(client, "JOB q delay"), "remaining 35");
}

static void a_step_while_down_counts_only_after_a_reboot(void **state)
{
    g_autoptr(redisContext) first = start_with_stand_in(*state);

    enqueue_on_both_clocks(first);
    server_stop(*state, SIGKILL);
    set_stand_in(*state, "offset", "7200");

    g_autoptr(redisContext) second = client_start(*state, NULL);

    assert_contains(say(second, "JOB q at"), "state ready");
    assert_contains(say(second, "JOB q delay"), "state delayed");
    server_stop(*state, SIGKILL);
    set_stand_in(*state, "boot", "1");
    set_stand_in(*state, "offset", "9000");

    g_autoptr(redisContext) third = client_start(*state, NULL);

    assert_contains(say(third, "JOB q delay"), "remaining 17");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(no_job_is_early),
        server_test(timeouts_leases_and_periods_run_on_the_real_clock),
        server_test(an_idle_server_does_not_wake),
        server_test(a_step_of_the_clock_moves_at_and_not_delay),
        server_test(a_step_while_down_counts_only_after_a_reboot),
    };

    return RUN_TESTS(tests);
}
