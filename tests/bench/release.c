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

static void report(const char *name, struct comparison speeds)
{
    printf("| %s, against the first release | %.3fx | | | half of the rounds from %.2fx to %.2fx | "
           "0.97x: %s |\n",
           name, speeds.ratio, speeds.low, speeds.high, verdict(speeds.ratio >= 0.97));
}

struct fresh_trial {
    enum side side;
    struct load load;
};

static double fresh_rate(const void *side)
{
    const struct fresh_trial *trial = side;
    struct server *server = start(trial->side);
    double rate = load_run(&delayq_peer, server, trial->load).per_second;

    peer_stop(server);
    return rate;
}

static void compare_rate(const char *name, struct load load)
{
    load.seconds = PAIR_SECONDS;
    report(name, compare(fresh_rate, &(struct fresh_trial){TODAY, load},
                         &(struct fresh_trial){RELEASE, load}, PAIRS));
}

static double restarts_a_second(const void *server)
{
    return 1 / restart_s(&delayq_peer, *(struct server *const *)server);
}

static void compare_a_million(void)
{
    struct server *servers[SIDES] = {start(TODAY), start(RELEASE)};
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
           compare(restarts_a_second, &servers[TODAY], &servers[RELEASE], PAIRS / 2));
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
