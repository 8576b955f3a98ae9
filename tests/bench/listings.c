#include "bench/listings.h"

#include "bench/probe.h"
#include "bench/rounds.h"
#include "support/client.h"
#include "support/wire.h"

#include <stdio.h>
#include <unistd.h>

#define LARGE_JOB_BYTES (8 * MIB)

enum {
    LIST_JOBS = 10000,
    EXEC_COMMANDS = 100000,
    IDLERS = 200
};

/* Reads without parsing, so that the probe does not lose its processor to this thread. */
static void ask_and_discard(int socket, const char *requests)
{
    static const char last[] = "+PONG\r\n";
    struct buffer received = {0};

    g_assert(wire_send(socket, bytes_of(requests)) && wire_send(socket, bytes_of("PING\n")));
    g_assert(wire_receive(socket, &received) && received.data[0] != '-');
    for (;;) {
        buffer_drop(&received, received.size - MIN(received.size, strlen(last)));
        if (bytes_equal(buffer_bytes(&received), bytes_of(last)))
            break;
        g_assert(wire_receive(socket, &received));
    }
    buffer_fini(&received);
}

static char *repeated(const char *request, int times)
{
    GString *text = g_string_new("");

    for (int i = 0; i < times; i++)
        g_string_append_printf(text, "%s\n", request);
    return g_string_free(text, false);
}

/* One probe serves all rounds, since setting it up takes longer than they do. */
static double worst_lateness_ms(const struct server *server, const char *requests)
{
    int socket = wire_connect(server->port);
    struct probe *probe = probe_start(server);

    for (int round = 0; round < ROUNDS; round++)
        ask_and_discard(socket, requests);
    close(socket);
    return probe_stop_ms(probe, 0);
}

static void measure_list(const struct server *server, const char *request, int times,
                         const char *remark)
{
    g_autofree char *requests = repeated(request, times);
    double late_ms = worst_lateness_ms(server, requests);

    printf("| Worst lateness during `%s`%s | %.3g ms | | | | 25 ms: %s |\n", request, remark,
           late_ms, verdict(late_ms <= 25));
}

static void measure_queues(void)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);

    say_many(client, scaled(MILLION / 10), "ENQUEUE p%d x");
    measure_list(server, "QUEUES", 1, " of 100,000");
    say_many(client, scaled(MILLION - MILLION / 10) - 1, "ENQUEUE q%d x"); /* and the probe's */
    measure_list(server, "QUEUES", 1, " of 1M");
    measure_list(server, "QUEUES q1", 1, " of 1M");
    measure_list(server, "QUEUES q1*", 1, " of 1M");
    measure_list(server, "QUEUES *[05]?7", 1, " of 1M");
    peer_stop(server);
}

static void fail_all(redisContext *client, int count)
{
    g_autoptr(redisReply) jobs = redisCommand(client, "TAKE f COUNT %d", count);

    g_assert(jobs && jobs->elements == (size_t)count);
    for (int i = 0; i < count; i++)
        redisAppendCommand(client, "NACK f %s DELAY 1h", jobs->element[i]->element[3]->str);
    for (int i = 0; i < count; i++)
        g_assert(strcmp(hear(client), "1") == 0);
}

static void measure_exec(const struct server *server, const char *request, int times)
{
    g_autofree char *commands = repeated(request, times);
    g_autofree char *requests = g_strconcat("MULTI\n", commands, "EXEC\n", NULL);

    printf("| Worst lateness during an `EXEC` of %d times `%s` | %.3g ms | | | | |\n", times,
           request, worst_lateness_ms(server, requests));
}

static void measure_jobs(void)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);

    say_many(client, 1, "ENQUEUE top x ID all PAUSED");
    say_many(client, scaled(MILLION / 5), "ENQUEUE q payload-%d PARENT top all");
    say_many(client, scaled(6 * LIST_JOBS), "ENQUEUE g x GROUP one");
    say_many(client, scaled(LIST_JOBS), "ENQUEUE s x ID j%d EVERY 1h GROUP g%d");
    say_many(client, scaled(LIST_JOBS), "ENQUEUE f x");
    fail_all(client, scaled(LIST_JOBS));
    measure_list(server, "JOBS q COUNT 10000", 7, ", seven pipelined");
    measure_list(server, "JOBS g GROUP one COUNT 10000", 1, "");
    measure_list(server, "PEEK q COUNT 10000", 1, "");
    measure_list(server, "PEEK g GROUP one COUNT 10000", 1, "");
    measure_list(server, "CHILDREN top all COUNT 10000", 1, "");
    measure_list(server, "SCHEDULES s COUNT 10000", 1, "");
    measure_list(server, "FAILING f COUNT 10000", 1, "");
    measure_list(server, "GROUPS s COUNT 10000", 1, "");
    measure_exec(server, "ENQUEUE e x", scaled(EXEC_COMMANDS));
    measure_exec(server, "PEEK q COUNT 10000", 25); /* which fill its 256 MiB of replies */
    peer_stop(server);
}

static void measure_idlers(void)
{
    struct server *server = server_new();
    g_autoptr(redisContext) client = client_start(server, FLAGS("--max-payload", "8mb"));
    g_autofree char *payload = g_strnfill(LARGE_JOB_BYTES, 'x');
    int idlers = scaled(IDLERS);
    int sockets[IDLERS];

    g_assert(strcmp(say(client, "ENQUEUE q %s ID k", payload), "k") == 0);

    struct probe *probe = probe_start(server);
    double before = peer_resident_bytes(server);
    double most = before;
    int64_t start_us = g_get_monotonic_time();

    for (int i = 0; i < idlers; i++)
        g_assert(wire_send(sockets[i] = wire_connect(server->port), bytes_of("JOB q k\n")));
    await_info(client, "connected_clients", idlers + 2);
    send_only(client, "JOB q k");
    do {
        double bytes = peer_resident_bytes(server);

        most = MAX(most, bytes);
    } while (!wire_is_readable(client->fd, 10));

    double waited_s = (double)(g_get_monotonic_time() - start_us) / 1e6;
    double late_ms = probe_stop_ms(probe, 0);
    double grown_mib = (most - before) / MIB;

    g_assert(strlen(hear(client)) > LARGE_JOB_BYTES);
    printf("| Memory for 200 clients that ask for an 8 MiB job and never read | %.0f MiB | | | the "
           "next waits %.1f s for it | 290 MiB: %s |\n",
           grown_mib, waited_s, verdict(grown_mib <= 290));
    printf("| Worst lateness meanwhile | %.3g ms | | | | 25 ms: %s |\n", late_ms,
           verdict(late_ms <= 25));
    for (int i = 0; i < idlers; i++)
        close(sockets[i]);
    server_free(server);
}

void listings_measure(void)
{
    if (scaled(MILLION) != MILLION)
        printf("| A trial run: 1M stands for %d in the rows on listings | | | | | |\n",
               scaled(MILLION));
    measure_queues();
    measure_jobs();
    measure_idlers();
}
