/* Each limit is a quick and clear refusal, and what is below it works. */
#include "support/client.h"
#include "support/wire.h"

#include <sys/resource.h>
#include <unistd.h>

static void assert_refused_as_one_too_many(const struct server *server)
{
    g_autofree char *reply = wire_receive_all(wire_connect(server->port));

    assert_string_equal(reply, "-ERR max number of clients reached\r\n");
}

static void a_client_past_maxclients_is_told_so(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, FLAGS("--maxclients", "1"));

    assert_refused_as_one_too_many(*state);
    assert_int_equal(info_number(client, "rejected_connections"), 1);
}

static void clients_cannot_take_the_descriptors_that_the_log_needs(void **state)
{
    struct server *server = *state;
    g_autofree char *script =
        g_strdup_printf("#!/bin/sh\nulimit -n 60\nexec '%s' \"$@\"\n", server->program);
    int sockets[11];

    g_free(server->program);
    server->program = g_build_filename(server->home, "limited", NULL);
    require(g_file_set_contents_full(server->program, script, -1, G_FILE_SET_CONTENTS_NONE, 0700,
                                     NULL));

    g_autoptr(redisContext) client = client_start(server, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        sockets[i] = wire_connect(server->port);
    assert_refused_as_one_too_many(server);
    say_many(client, 50000, "ENQUEUE q enough-to-fill-several-segments");
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        close(sockets[i]);
}

static void clients_that_stall_are_closed_and_those_that_wait_are_not(void **state)
{
    struct server *server = *state;
    g_autoptr(redisContext) client =
        client_start(server, FLAGS("--client-timeout", "500ms", "--requirepass", "p"));
    g_autofree char *payload = g_strnfill(MIB, 'x');
    int sockets[4];

    say(client, "AUTH p");
    say(client, "ENQUEUE q %s ID k", payload);
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        sockets[i] = wire_connect(server->port);
    wire_send(sockets[1], bytes_of("AUTH p\n*2\r\n$4\r\nECHO\r\n$9\r\nhalf"));
    wire_send(sockets[2], bytes_of("AUTH p\nBTAKE idle\n"));
    wire_send(sockets[3], bytes_of("AUTH p\n"));
    for (int i = 0; i < 200; i++)
        wire_send(sockets[3], bytes_of("JOB q k\n"));
    await_info(client, "total_connections_received", 5);
    await_info(client, "connected_clients", 2);
    assert_int_equal(info_number(client, "blocked_clients"), 1);
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        close(sockets[i]);

    g_autofree char *output = server_output(server);

    assert_contains(output, "send long pipelines in parts");
}

static void info_has_the_worst_lateness_of_the_last_minutes(void **state)
{
    g_autoptr(redisContext) client =
        client_start(*state, FLAGS("--test-clock", "2027-01-01T00:00:00Z"));

    say(client, "ENQUEUE q late");
    say(client, "CLOCK ADVANCE 7s");
    say(client, "TAKE q NOACK");
    say(client, "ENQUEUE q prompt");
    say(client, "TAKE q NOACK");
    say(client, "CLOCK ADVANCE 1m");
    assert_int_equal(info_number(client, "worst_lateness_usec"), 7000000);
    say(client, "CLOCK ADVANCE 1m");
    assert_int_equal(info_number(client, "worst_lateness_usec"), 0);
}

static void memory_follows_the_bytes_received(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, FLAGS("--max-payload", "512mb"));
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", ((struct server *)*state)->pid);
    g_autofree char *before = NULL;
    g_autofree char *after = NULL;
    int sockets[100];

    say(client, "PING");
    require(g_file_get_contents(path, &before, NULL, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        wire_send(sockets[i] = wire_connect(((struct server *)*state)->port),
                  bytes_of("*99999\r\n$500000000\r\nx"));
    await_info(client, "connected_clients", 101);
    say(client, "PING");
    require(g_file_get_contents(path, &after, NULL, NULL));

    /* Address space, which shows even an allocation that is never touched. */
    assert_true((g_ascii_strtoll(after, NULL, 10) - g_ascii_strtoll(before, NULL, 10)) *
                    getpagesize() <
                400 * (int64_t)MIB);
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        close(sockets[i]);
}

static void maxmemory_refuses_and_never_evicts(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, FLAGS("--maxmemory", "100kb"));
    g_autofree char *payload = g_strnfill(1000, 'x');
    int accepted = 0;

    while (say(client, "ENQUEUE q %s", payload)[0] == '@')
        accepted++;
    assert_contains(say(client, "ENQUEUE q %s", payload), "-OOM ");
    assert_in_range(accepted, 80, 102);
    assert_int_equal(info_number(client, "jobs_ready"), accepted);
    say(client, "TAKE q NOACK");
    assert_contains(say(client, "ENQUEUE q %s", payload), "@");
}

static void a_transaction_has_a_size(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);

    say(client, "MULTI");
    say_many(client, 100000, "ENQUEUE q x");
    assert_contains(say(client, "ENQUEUE q x"), "at most 100000 commands");
    assert_contains(say(client, "EXEC"), "-EXECABORT");
    say(client, "MULTI");
    say_many(client, 100000, "ENQUEUE q x");
    assert_contains(say(client, "EXEC"), "[@");
    assert_string_equal(say(client, "QLEN q"), "100000");
}

static void ten_thousand_workers_can_wait(void **state)
{
    const int workers = 10000;
    g_autofree int *sockets = g_new(int, (size_t)workers);
    g_autoptr(redisContext) client = client_start(*state, NULL);
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &files) < 0 || files.rlim_max < (rlim_t)workers + 100)
        fail_test("this test needs a hard limit on open files (ulimit -Hn) of at least 10100");
    for (int i = 0; i < workers; i++)
        require(wire_send(sockets[i] = wire_connect(((struct server *)*state)->port),
                          bytes_of("BTAKE q NOACK\nQUIT\n")));
    await_info(client, "blocked_clients", workers);
    say_many(client, workers, "ENQUEUE q payload DELAY 100ms");
    for (int i = 0; i < workers; i++) {
        g_autofree char *reply = wire_receive_all(sockets[i]);

        assert_contains(reply, "payload");
    }
    assert_int_equal(info_number(client, "total_delivered"), workers);
}

static void a_hundred_thousand_queues_work_and_come_back(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);

    say_many(client, 100000, "ENQUEUE q%d p%d DELAY 200ms");
    await_info(client, "jobs_ready", 100000);
    server_stop(*state, SIGKILL);

    g_autoptr(redisContext) again = client_start(*state, NULL);

    assert_int_equal(info_number(again, "queues"), 100000);
    assert_string_equal(say(again, "QUEUES q9999?"),
                        "[q99990 q99991 q99992 q99993 q99994 q99995 q99996 q99997 q99998 q99999]");
    say_many(again, 100000, "TAKE q%d NOACK");
    assert_string_equal(say(again, "DBSIZE"), "0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(a_client_past_maxclients_is_told_so),
        server_test(clients_cannot_take_the_descriptors_that_the_log_needs),
        server_test(clients_that_stall_are_closed_and_those_that_wait_are_not),
        server_test(info_has_the_worst_lateness_of_the_last_minutes),
        server_test(memory_follows_the_bytes_received),
        server_test(maxmemory_refuses_and_never_evicts),
        server_test(a_transaction_has_a_size),
        server_test(ten_thousand_workers_can_wait),
        server_test(a_hundred_thousand_queues_work_and_come_back),
    };

    return RUN_TESTS(tests);
}
