/* payload-memory with the real scratch file, its threads, and real connections. */
#include "support/client.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    JOBS = 6000,
    PAYLOAD_BYTES = 2000
};

static void assert_payload(const redisReply *payload, int number)
{
    g_autofree char *expected = g_strdup_printf("%0*d", PAYLOAD_BYTES, number);

    assert_string_equal(payload->str, expected);
}

static int64_t scratch_bytes(const struct server *server)
{
    int file = server_open_scratch(server, O_RDONLY);
    struct stat status;

    require(fstat(file, &status) == 0 && close(file) == 0);
    return status.st_blocks * 512;
}

static void damage_scratch(const struct server *server, off_t place)
{
    int file = server_open_scratch(server, O_WRONLY);

    require(pwrite(file, "!", 1, place) == 1 && close(file) == 0);
}

static void assert_export_fails(const struct server *server, const char *message)
{
    g_autofree char *program = built_path("delayq");
    g_autofree char *url = g_strdup_printf("redis://127.0.0.1:%d", server->port);

    assert_int_equal(wait_for_exit(spawn(FLAGS(program, "export", "--url", url), server->log)), 1);

    g_autofree char *output = server_output(server);

    assert_contains(output, message);
}

static void a_backlog_comes_back_whole_after_a_crash_and_gives_its_space_back(void **state)
{
    const char *const *flags = FLAGS("--payload-memory", "1mb", "--maxmemory", "3mb");
    redisContext *client = client_start(*state, flags);

    say_many(client, JOBS, "ENQUEUE q %02000d");
    redisFree(client);
    server_stop(*state, SIGKILL);
    client = client_start(*state, flags);
    while (info_number(client, "used_memory_payloads") > 1024 * 1024)
        g_usleep(1000);
    assert_in_range(scratch_bytes(*state), 10000000, 13000000);
    for (int i = 0; i < JOBS; i += 100) {
        g_autoptr(redisReply) jobs = redisCommand(client, "BTAKE q COUNT 100 NOACK");

        assert_int_equal(jobs->elements, 100);
        for (int k = 0; k < 100; k++)
            assert_payload(jobs->element[k]->element[2], i + k);
    }
    await_info(client, "payloads_disk_bytes", 0);
    for (int tries = 0; tries < 1000 && scratch_bytes(*state) > 100000; tries++)
        g_usleep(10000);
    assert_in_range(scratch_bytes(*state), 0, 100000);
    redisFree(client);
}

static void replies_keep_their_order_around_cold_payloads(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, FLAGS("--payload-memory", "1"));

    say_many(client, 500, "ENQUEUE q %02000d ID j%d");
    await_info(client, "payloads_cold", 500);
    for (int i = 0; i < 500; i++) {
        redisAppendCommand(client, "JOB q j%d", 499 - i);
        redisAppendCommand(client, "ECHO %d", i);
    }
    for (int i = 0; i < 500; i++) {
        g_autoptr(redisReply) job = NULL;

        require(redisGetReply(client, (void **)&job) == REDIS_OK);
        assert_payload(job->element[7], 499 - i);
        assert_int_equal(g_ascii_strtoll(hear(client), NULL, 10), i);
    }
}

static void a_damaged_copy_is_never_sent_and_a_restart_mends_it(void **state)
{
    redisContext *client = client_start(*state, FLAGS("--payload-memory", "1"));

    say_many(client, 3, "ENQUEUE q payload-%d ID j%d");
    await_info(client, "payloads_cold", 3);
    damage_scratch(*state, 0);
    damage_scratch(*state, 2 * (off_t)strlen("payload-0"));
    assert_contains(say(client, "TAKE q NOACK"), "j1 payload-1");
    assert_string_equal(say(client, "JOB q j2"), "closed");
    redisFree(client);
    client = client_of(*state);
    assert_contains(say(client, "JOB q j2"), "why payload-unreadable");
    assert_string_equal(say(client, "TAKE q"), "nil");
    redisFree(client);

    g_autofree char *output = server_output(*state);

    assert_contains(output, "cannot read a payload from disk: its checksum is wrong");
    assert_export_fails(*state, "left out 2 of 2 jobs");
    server_stop(*state, SIGTERM);
    client = client_start(*state, FLAGS("--payload-memory", "1"));
    assert_contains(say(client, "TAKE q"), "j0 payload-0");
    assert_contains(say(client, "TAKE q"), "j2 payload-2");
    redisFree(client);
}

static void a_directory_that_cannot_hold_the_file_is_named(void **state)
{
    assert_false(
        server_start(*state, FLAGS("--payload-memory", "1mb", "--payload-dir", "/dev/null/x")));

    g_autofree char *output = server_output(*state);

    assert_contains(output, "payload-memory needs a file in /dev/null/x");

    g_autoptr(redisContext) client = client_start(*state, FLAGS("--payload-dir", "/dev/null/x"));

    assert_string_equal(say(client, "CONFIG SET payload-memory 1"), "OK");
    say_many(client, 1, "ENQUEUE q kept");
    await_info(client, "payloads_refused", 1);
    assert_contains(say(client, "ENQUEUE q x"), "cannot be written to disk: Not a directory");
    assert_contains(say(client, "TAKE q NOACK"), "kept");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(a_backlog_comes_back_whole_after_a_crash_and_gives_its_space_back),
        server_test(replies_keep_their_order_around_cold_payloads),
        server_test(a_damaged_copy_is_never_sent_and_a_restart_mends_it),
        server_test(a_directory_that_cannot_hold_the_file_is_named),
    };

    return RUN_TESTS(tests);
}
