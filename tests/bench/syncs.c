#include "bench/syncs.h"

#include "bench/lateness.h"
#include "bench/rounds.h"

#include <stdio.h>

static double fresh_rate(const void *side, struct load load)
{
    struct server *server = peer_start(&delayq_peer, *(const bool *)side);

    load.seconds = 1;

    double rate = load_run(&delayq_peer, server, load).per_second;

    peer_stop(server);
    return rate;
}

static double unpipelined_rate(const void *synced)
{
    return fresh_rate(synced, (struct load){ENQUEUE_ONLY, 50, .pipeline = 1});
}

static double pipelined_rate(const void *synced)
{
    return fresh_rate(synced, (struct load){ENQUEUE_ONLY, 4, .pipeline = 64});
}

static void measure_slow_syncs(int sync_ms)
{
    struct server *server = server_new();
    g_autofree char *sync_us = g_strdup_printf("%d", sync_ms * 1000);
    double alone_ms[ROUNDS];
    double loaded_ms[ROUNDS];

    g_free(server->program);
    server->program = built_path("tests/stand-in-server");
    g_setenv("STAND_IN_CLOCK", server->home, true);
    g_setenv("STAND_IN_SYNC_US", sync_us, true);
    g_assert(server_start(server, FLAGS("--segment-size", "8mb")));
    for (int round = 0; round < ROUNDS; round++) {
        struct load load = {ENQUEUE_ONLY, 1, 1, .seconds = 0.5};

        alone_ms[round] = 1000 / load_run(&delayq_peer, server, load).per_second;
        load.connections = 50;
        loaded_ms[round] = 50 * 1000 / load_run(&delayq_peer, server, load).per_second;
    }
    printf(
        "| An enqueue with syncs slowed to %d ms: alone, and among 50 connections | %.2f and %.2f "
        "ms | | | %.2f and %.2f syncs | |\n",
        sync_ms, median(alone_ms), median(loaded_ms), median(alone_ms) / sync_ms,
        median(loaded_ms) / sync_ms);
    peer_stop(server);
}

static void spawn_with_everysec(struct server *server, bool synced)
{
    (void)synced;
    server_spawn(server, FLAGS("--segment-size", "8mb", "--appendfsync", "everysec"));
}

static double median_lateness_ms(const void *peer)
{
    double late_ms[LATENESS_JOBS];

    lateness_measure(peer, late_ms);
    return late_ms[LATENESS_JOBS / 2];
}

static void measure_everysec(void)
{
    struct peer everysec = delayq_peer;

    everysec.spawn = spawn_with_everysec;

    struct comparison late_ms = compare(median_lateness_ms, &everysec, &beanstalkd_peer, 3);

    printf("| Lateness with `appendfsync everysec`, p50 | %.2f ms | | %.2f ms | %+.2f ms | 0.1 ms "
           "more: %s |\n",
           late_ms.a, late_ms.b, late_ms.a - late_ms.b, verdict(late_ms.a - late_ms.b <= 0.1));
}

void syncs_measure(void)
{
    static const bool synced = true;
    static const bool unsynced = false;

    report_rate("Enqueue, 50 connections, against `appendfsync no`",
                compare(unpipelined_rate, &synced, &unsynced, ROUNDS), 0.8);
    report_rate("Enqueue, 4 connections, pipeline 64, against `appendfsync no`",
                compare(pipelined_rate, &synced, &unsynced, ROUNDS), 0.8);
    measure_slow_syncs(1);
    measure_slow_syncs(5);
    measure_everysec();
}
