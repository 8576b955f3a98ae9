/* The memory that the system sees. A sanitizer has its own allocator, so this is not built there.
 */
#include "support/client.h"
#include "support/wire.h"

#include <unistd.h>

#define TEXT "long-enough-to-make-the-status-grow"

enum {
    JOBS = 100000,
    JOBS_FOR_EACH_SURVIVOR = 1000,
    COUNT = 1000
};

static int64_t resident_bytes(redisContext *client)
{
    return info_number(client, "used_memory_rss");
}

/* The server gets no requests meanwhile, so it must wake by itself. */
static void await_resident_bytes(const struct server *server, int64_t most)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", server->pid);
    int64_t bytes = INT64_MAX;

    for (int tries = 0; tries < 600 && bytes > most; tries++) {
        g_autofree char *text = NULL;

        g_usleep(100000);
        require(g_file_get_contents(path, &text, NULL, NULL));
        bytes = g_ascii_strtoll(strchr(text, ' '), NULL, 10) * getpagesize();
    }
    assert_in_range(bytes, 0, most);
}

static void memory_comes_back_around_the_jobs_that_stay(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, FLAGS("--appendfsync", "no"));
    g_autofree char *payload = g_strnfill(1000, 'x');
    g_autofree char *enqueue = g_strdup_printf("ENQUEUE q %s", payload);
    int64_t empty = resident_bytes(client);

    for (int i = 0; i < JOBS / JOBS_FOR_EACH_SURVIVOR; i++) {
        say_many(client, JOBS_FOR_EACH_SURVIVOR, enqueue);
        say(client, "ENQUEUE stays %s", payload);
    }

    int64_t grown = resident_bytes(client) - empty;

    assert_true(grown > (int64_t)JOBS * 1000);
    say(client, "PURGE q ALL");
    await_resident_bytes(*state, empty + grown / 5);
    say_many(client, JOBS_FOR_EACH_SURVIVOR, enqueue);
    for (int i = 0; i < JOBS / JOBS_FOR_EACH_SURVIVOR; i++)
        assert_contains(say(client, "TAKE stays NOACK"), payload);
}

static void memory_comes_back_when_clients_leave_their_replies_unread(void **state)
{
    struct server *server = *state;
    g_autoptr(redisContext) client = client_start(server, FLAGS("--appendfsync", "no"));
    g_autofree char *payload = g_strnfill(10000, 'x');
    g_autoptr(GString) pipeline = g_string_new("");
    int64_t empty = resident_bytes(client);
    int sockets[200]; /* many, so that each buffer is small enough to be in the heap */

    say(client, "ENQUEUE q %s ID j", payload);
    for (int i = 0; i < 1000; i++)
        g_string_append(pipeline, "JOB q j\n");
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        require(wire_send(sockets[i] = wire_connect(server->port), bytes_of(pipeline->str)));

    int64_t deadline_us = g_get_monotonic_time() + (int64_t)WIRE_PATIENCE_MS * 1000;
    int64_t grown = 0;

    while (grown < (int64_t)(128 * MIB)) {
        require(g_get_monotonic_time() < deadline_us);
        grown = resident_bytes(client) - empty;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
        close(sockets[i]);
    await_resident_bytes(server, empty + grown / 5);
}

static void assert_answers_add_little(struct server *server, const char *command, const char *words)
{
    g_autoptr(redisContext) client = client_start(server, FLAGS("--appendfsync", "no"));

    say(client, "QSET q HISTORY 0 KEEP 1h");
    say_many(client, 2 * JOBS, "ENQUEUE q payload");

    int64_t halfway = 0;

    /* The first half brings the buffers to their size. */
    for (int done = 0; done < 2 * JOBS; done += COUNT) {
        halfway = done == JOBS ? resident_bytes(client) : halfway;

        g_autoptr(redisReply) jobs = redisCommand(client, "TAKE q COUNT %d", COUNT);

        assert_int_equal(jobs->elements, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            g_autofree char *answer =
                g_strdup_printf("%s q %s %s", command, jobs->element[i]->element[3]->str, words);

            redisAppendCommand(client, answer);
        }
        for (size_t i = 0; i < COUNT; i++)
            assert_string_equal(hear(client), "1");
    }
    assert_in_range((resident_bytes(client) - halfway) / JOBS, 1, 100 + strlen(TEXT));
}

static void a_failure_adds_at_most_100_bytes_and_its_text(void **state)
{
    assert_answers_add_little(*state, "NACK", "DELAY 1h ERROR " TEXT);
}

static void a_kept_result_adds_at_most_100_bytes_and_its_text(void **state)
{
    assert_answers_add_little(*state, "ACK", "RESULT " TEXT);
}

/* Each call fills a queue of its own. A plain job with this payload fills its block exactly. */
static int64_t bytes_for_each_job(redisContext *client, const char *words, int groups)
{
    static int queues;
    int64_t before = resident_bytes(client);

    queues++;
    for (int group = 0; group < MAX(groups, 1); group++) {
        g_autofree char *name = groups ? g_strdup_printf(" GROUP g%d", group) : g_strdup("");
        g_autofree char *enqueue =
            g_strdup_printf("ENQUEUE q%d %0100d %s%s", queues, 0, words, name);

        say_many(client, 2 * JOBS / MAX(groups, 1), enqueue);
    }
    return (resident_bytes(client) - before) / 2 / JOBS;
}

static void a_large_group_adds_under_24_bytes_to_a_job(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, FLAGS("--appendfsync", "no"));

    bytes_for_each_job(client, "DELAY 0", 0); /* brings the buffers to their size */

    int64_t plain = bytes_for_each_job(client, "DELAY 0", 0);

    assert_in_range(bytes_for_each_job(client, "DELAY 0", 1) - plain, 1, 23);
    assert_in_range(bytes_for_each_job(client, "DELAY 1h", 1) - plain, 1, 23);
    assert_in_range(bytes_for_each_job(client, "DELAY 0", 100) - plain, 1, 23);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(memory_comes_back_around_the_jobs_that_stay),
        server_test(memory_comes_back_when_clients_leave_their_replies_unread),
        server_test(a_failure_adds_at_most_100_bytes_and_its_text),
        server_test(a_large_group_adds_under_24_bytes_to_a_job),
        server_test(a_kept_result_adds_at_most_100_bytes_and_its_text),
    };

    return RUN_TESTS(tests);
}
