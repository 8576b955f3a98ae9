#include "bench/release.h"

#include "bench/rounds.h"
#include "support/client.h"

#include <stdio.h>

enum side {
    TODAY,
    RELEASE,
    SIDES
};

enum {
    RESTARTS = 15
};

static struct server *start_today(void)
{
    return peer_start(&delayq_peer, true);
}

static struct server *start_release(void)
{
    struct server *server = server_new();

    g_free(server->program);
    server->program = g_strdup(g_getenv("BENCH_RELEASE"));
    delayq_peer.spawn(server, true);
    peer_await(&delayq_peer, server);
    return server;
}

static void report(const char *name, struct comparison speeds)
{
    printf("| %s, against the first release | %.3fx | | | half of the rounds from %.2fx to %.2fx | "
           "0.97x: %s |\n",
           name, speeds.ratio, speeds.low, speeds.high, verdict(speeds.ratio >= 0.97));
}

static void compare_rate(const char *name, struct load load)
{
    report(name, compare_closely((struct fresh_trial){start_today, load},
                                 (struct fresh_trial){start_release, load}));
}

static double restarts_a_second(const void *server)
{
    return 1 / restart_s(&delayq_peer, *(struct server *const *)server);
}

static void compare_a_million(void)
{
    struct server *servers[SIDES] = {start_today(), start_release()};
    double memory[SIDES];
    double logged[SIDES];

    for (enum side side = 0; side < SIDES; side++) {
        g_autoptr(redisContext) client = client_of(servers[side]);

        memory[side] = -peer_resident_bytes(servers[side]);
        fill(&delayq_peer, servers[side], MILLION);
        memory[side] = (memory[side] + peer_resident_bytes(servers[side])) / MILLION;
        logged[side] = (double)info_number(client, "log_bytes") / MILLION;
    }
    report("Speed of a restart",
           compare(restarts_a_second, &servers[TODAY], &servers[RELEASE], RESTARTS));
    printf("| Bytes for each job in memory and in the log, against the first release | %.0f "
           "against %.0f, and %.1f against %.1f | | | | no more, and 4 more: %s |\n",
           memory[TODAY], memory[RELEASE], logged[TODAY], logged[RELEASE],
           verdict(memory[TODAY] < memory[RELEASE] + 1 && logged[TODAY] <= logged[RELEASE] + 4));
    peer_stop(servers[TODAY]);
    peer_stop(servers[RELEASE]);
}

void release_compare(void)
{
    compare_rate("Enqueue, 50 connections", (struct load){ENQUEUE_ONLY, 50, .pipeline = 1});
    compare_rate("Enqueue, take and ack, 50 connections",
                 (struct load){FULL_CYCLE, 50, .pipeline = 1});
    compare_rate("Enqueue, pipelined", (struct load){ENQUEUE_ONLY, 4, .pipeline = 64});
    compare_rate("Enqueue, take and ack, pipelined", (struct load){FULL_CYCLE, 4, .pipeline = 64});
    compare_a_million();
}
