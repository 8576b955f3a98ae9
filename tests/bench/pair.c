#include "bench/pair.h"

#include "bench/rounds.h"
#include "support/client.h"

#include <signal.h>

static const char *conninfo(void)
{
    const char *text = g_getenv("BENCH_POSTGRES");

    if (!text)
        g_error("BENCH_POSTGRES is not set; scripts/bench starts a database and sets it");
    return text;
}

static void start_node(struct server *node)
{
    g_assert(server_start(node, FLAGS("--segment-size", "8mb", "--postgres", conninfo())));
}

struct pair pair_start(void)
{
    struct pair pair = {server_new(), server_new()};
    const char *wipe =
        "DROP TABLE IF EXISTS delayq_store, delayq_shards, delayq_batches, delayq_nodes";

    g_assert(wait_for_exit(spawn(FLAGS("psql", "-X", "-c", wipe, "-c", "CHECKPOINT", conninfo()),
                                 pair.leader->log)) == 0);
    start_node(pair.leader);
    start_node(pair.standby);
    return pair;
}

void pair_stop(struct pair pair)
{
    peer_stop(pair.standby);
    peer_stop(pair.leader);
}

double pair_takeover_s(struct pair *pair, int signal)
{
    g_autoptr(redisContext) client = client_of(pair->standby);

    await_info(client, "standby_lag_batches", 0);
    g_assert(say(client, "ENQUEUE q x")[0] == '-');

    /* So that the lease is as fresh as it can be. */
    g_autoptr(redisContext) last_client = client_of(pair->leader);

    g_assert(say(last_client, "ENQUEUE q x")[0] == '@');

    int64_t start_us = g_get_monotonic_time();

    kill(pair->leader->pid, signal);
    while (say(client, "ENQUEUE q x")[0] != '@') {
        g_assert(g_get_monotonic_time() < start_us + 60 * G_USEC_PER_SEC);
        g_usleep(2000);
    }

    double seconds = (double)(g_get_monotonic_time() - start_us) / 1e6;

    server_stop(pair->leader, SIGKILL);
    *pair = (struct pair){pair->standby, pair->leader};
    start_node(pair->standby);
    return seconds;
}

double pair_purge_turn_ms(const struct pair *pair)
{
    g_autoptr(redisContext) leader = client_of(pair->leader);
    g_autoptr(redisContext) standby = client_of(pair->standby);

    fill(&delayq_peer, pair->leader, MILLION);
    await_info(standby, "jobs_delayed", 2 * (int64_t)MILLION);
    g_assert(strcmp(say(leader, "PURGE 0 ALL"), "2000000") == 0);
    await_info(standby, "jobs_delayed", 0);
    return (double)info_number(standby, "longest_turn_usec") / 1000;
}
