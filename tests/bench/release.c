#include "bench/release.h"

#include "bench/rounds.h"
#include "support/client.h"

#include <stdio.h>

enum side {
    TODAY,
    RELEASE,
    SIDES
};

/* Many short rounds, since the difference looked for is smaller than the machine's swings. */
enum {
    PAIRS = 31
};

#define PAIR_SECONDS 0.4

static struct server *start(enum side side)
{
    struct server *server = server_new();

    if (side == RELEASE) {
        g_free(server->program);
        server->program = g_strdup(g_getenv("BENCH_RELEASE"));
    }
    delayq_peer.spawn(server, true);
    peer_await(&delayq_peer, server);
    return server;
}

static void report(const char *name, double *ratios, size_t count)
{
    sort_numbers(ratios, count);
    printf("| %s, against the first release | %.3fx | | | half of the rounds from %.2fx to %.2fx | "
           "0.97x: %s |\n",
           name, ratios[count / 2], ratios[count / 4], ratios[count * 3 / 4],
           verdict(ratios[count / 2] >= 0.97));
}

static void compare_rate(const char *name, struct load load)
{
    double ratios[PAIRS];

    load.seconds = PAIR_SECONDS;
    for (size_t pair = 0; pair < PAIRS; pair++) {
        double rates[SIDES];

        for (size_t turn = 0; turn < SIDES; turn++) {
            enum side side = (pair + turn) % SIDES;
            struct server *server = start(side);

            rates[side] = load_run(&delayq_peer, server, load).per_second;
            peer_stop(server);
        }
        ratios[pair] = rates[TODAY] / rates[RELEASE];
    }
    report(name, ratios, PAIRS);
}

static void compare_a_million(void)
{
    struct server *servers[SIDES] = {start(TODAY), start(RELEASE)};
    double memory[SIDES];
    double logged[SIDES];
    double ratios[PAIRS / 2];

    for (enum side side = 0; side < SIDES; side++) {
        g_autoptr(redisContext) client = client_of(servers[side]);

        memory[side] = -peer_resident_bytes(servers[side]);
        fill(&delayq_peer, servers[side], MILLION);
        memory[side] = (memory[side] + peer_resident_bytes(servers[side])) / MILLION;
        logged[side] = (double)info_number(client, "log_bytes") / MILLION;
    }
    for (size_t pair = 0; pair < G_N_ELEMENTS(ratios); pair++) {
        ratios[pair] = restart_s(&delayq_peer, servers[RELEASE]);
        ratios[pair] /= restart_s(&delayq_peer, servers[TODAY]);
    }
    report("Speed of a restart", ratios, G_N_ELEMENTS(ratios));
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
