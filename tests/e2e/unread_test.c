/* Clients that ask for large replies and never read take bounded memory, and starve nobody. */
#include "support/client.h"
#include "support/wire.h"

#include <unistd.h>

#define JOB_BYTES (32 * MIB)

enum {
    IDLERS = 12,
    FILLERS = 8 /* whose replies just fill the room */
};

static redisContext *start_with_jobs(struct server *server, int jobs)
{
    redisContext *client =
        client_start(server, FLAGS("--max-payload", "33mb", "--appendfsync", "no"));
    g_autofree char *payload = g_strnfill(JOB_BYTES, 'x');

    for (int i = 0; i < jobs; i++)
        assert_true(say(client, "ENQUEUE q %s ID j%d", payload, i)[0] == 'j');
    return client;
}

static int64_t unread_bytes(redisContext *client)
{
    int64_t bytes = 0;

    for (const char *at = say(client, "CLIENT LIST"); (at = strstr(at, " omem="));) {
        at += strlen(" omem=");
        bytes += g_ascii_strtoll(at, NULL, 10);
    }
    return bytes;
}

/* The reader asks last, so it is answered only once idlers have been closed. */
static void assert_bounded(const struct server *server, redisContext *client, const char *request,
                           const char *reader_request)
{
    g_autoptr(redisContext) reader = client_of(server);
    int sockets[IDLERS];
    int64_t most = 0;
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)WIRE_PATIENCE_MS * 1000;

    for (size_t i = 0; i < IDLERS; i++)
        require(wire_send(sockets[i] = wire_connect(server->port), bytes_of(request)));
    while (most <= (int64_t)(256 * MIB)) {
        require(g_get_monotonic_time() < deadline_us);
        most = unread_bytes(client);
    }
    send_only(reader, reader_request);
    do {
        int64_t bytes = unread_bytes(client);

        require(g_get_monotonic_time() < deadline_us);
        most = MAX(most, bytes);
    } while (!wire_is_readable(reader->fd, 10));
    assert_in_range(most, 256 * MIB, 257 * MIB + JOB_BYTES);
    assert_true(strlen(hear(reader)) > JOB_BYTES);
    for (size_t i = 0; i < IDLERS; i++)
        close(sockets[i]);
    await_info(client, "connected_clients", 2);
}

static void those_that_look_wait_for_room(void **state)
{
    static const char *const requests[] = {"JOB q j0\n", "PEEK q COUNT 5\n",
                                           "MULTI\nJOBS q\nEXEC\n"};
    g_autoptr(redisContext) client = start_with_jobs(*state, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        assert_bounded(*state, client, requests[i], "JOB q j0");

    g_autofree char *output = server_output(*state);

    assert_contains(output, "which does not read its replies while others wait");
}

/* The one job goes from each to the next, as their leases run out. */
static void takes_and_waiters_wait_for_room(void **state)
{
    g_autoptr(redisContext) client = start_with_jobs(*state, 1);

    assert_string_equal(say(client, "QSET q ATTEMPTS 100 BACKOFF 0"), "OK");
    assert_bounded(*state, client, "BTAKE q LEASE 1ms\n", "BTAKE q");
}

static void fill_room(const struct server *server, int sockets[FILLERS])
{
    for (size_t i = 0; i < FILLERS; i++) {
        require(wire_send(sockets[i] = wire_connect(server->port), bytes_of("JOB q j0\n")));
        require(wire_is_readable(sockets[i], WIRE_PATIENCE_MS));
    }
}

/* It asks first, and reads too little in a second for its socket to become writable again. */
static void a_slow_reader_is_not_closed(void **state)
{
    g_autoptr(redisContext) client = start_with_jobs(*state, 1);
    struct buffer received = {0};
    int sockets[FILLERS];

    fill_room(*state, sockets);
    send_only(client, "JOB q j0");
    do
        require(wire_receive(sockets[0], &received));
    while (!wire_is_readable(client->fd, 200));
    while (received.size < JOB_BYTES && wire_receive(sockets[0], &received))
        continue;

    size_t size = received.size;

    buffer_fini(&received);
    assert_true(size >= JOB_BYTES);
    assert_true(strlen(hear(client)) > JOB_BYTES);
    for (size_t i = 0; i < FILLERS; i++)
        close(sockets[i]);
}

/* Some clients read nothing until they have written a whole pipeline. */
static void a_pipeline_goes_on_when_the_room_is_no_longer_full(void **state)
{
    const struct server *server = *state;
    g_autoptr(redisContext) client = start_with_jobs(*state, 1);
    g_autofree char *payload = g_strnfill(32 * KIB, 'x');
    g_autoptr(GString) pipeline = g_string_new("");
    int writer = wire_connect(server->port);
    int sockets[FILLERS];

    assert_string_equal(say(client, "ENQUEUE q %s ID small", payload), "small");
    for (int i = 0; i < 1000; i++)
        g_string_append(pipeline, "JOB q small\n");
    g_string_append(pipeline, "ENQUEUE last reached\n");
    fill_room(server, sockets);
    require(wire_send(writer, bytes_of(pipeline->str)));
    assert_string_equal(say(client, "BTAKE last TIMEOUT 300ms"), "nil");
    for (size_t i = 0; i < FILLERS; i++)
        close(sockets[i]);
    assert_contains(say(client, "BTAKE last TIMEOUT 20s"), "reached");
    close(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(those_that_look_wait_for_room),
        server_test(takes_and_waiters_wait_for_room),
        server_test(a_slow_reader_is_not_closed),
        server_test(a_pipeline_goes_on_when_the_room_is_no_longer_full),
    };

    return RUN_TESTS(tests);
}
