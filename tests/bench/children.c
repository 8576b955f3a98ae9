#include "bench/children.h"

#include "bench/probe.h"
#include "bench/rounds.h"
#include "support/client.h"

#include <stdio.h>

static struct server *start_with_parent(void)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);

    say_many(client, 1, "ENQUEUE batch x ID all PAUSED");
    return server;
}

static struct load a_million(enum workload workload, bool children)
{
    return (struct load){workload, 4, 64, .jobs = scaled(MILLION), .children = children};
}

static void assert_parent_shows(redisContext *client, const char *field)
{
    g_autofree char *pair = g_strdup_printf(" %s %d ", field, scaled(MILLION));

    g_assert(strstr(say(client, "JOB batch all"), pair));
}

static double cycle_rate(const void *load)
{
    struct server *server = start_with_parent();
    g_autoptr(redisContext) client = client_of(server);
    double rate = load_run(&delayq_peer, server, *(const struct load *)load).per_second;

    if (((const struct load *)load)->children)
        assert_parent_shows(client, "children-done");
    peer_stop(server);
    return rate;
}

static double bytes_for_each_job(bool children)
{
    struct server *server = start_with_parent();
    double before = peer_resident_bytes(server);

    load_run(&delayq_peer, server, a_million(ENQUEUE_READY, children));

    double bytes = (peer_resident_bytes(server) - before) / scaled(MILLION);

    peer_stop(server);
    return bytes;
}

static void finish_the_tree(redisContext *client)
{
    say_many(client, 1, "RESUME batch ID all");
    g_assert(g_str_has_prefix(say(client, "TAKE batch NOACK"), "[batch all "));
}

static void cancel_the_tree(redisContext *client)
{
    g_assert(strcmp(say(client, "CANCEL batch all CHILDREN"), "delayed") == 0);
}

static void measure_isolation(const char *name, enum workload workload,
                              void (*end)(redisContext *client))
{
    double late_ms[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        struct server *server = start_with_parent();
        g_autoptr(redisContext) client = client_of(server);

        load_run(&delayq_peer, server, a_million(workload, true));
        assert_parent_shows(client, "children");

        struct probe *probe = probe_start(server);

        end(client);
        while (!strstr(say(client, "QSTAT 0"), "ready 0 leased 0 dead 0 done 0 "))
            g_usleep(10000);
        late_ms[round] = probe_stop_ms(probe, 0);
        peer_stop(server);
    }
    report_worst(name, late_ms, "ms", 25);
}

void children_measure(void)
{
    struct load children = a_million(FULL_CYCLE, true);
    struct load plain = a_million(FULL_CYCLE, false);

    if (scaled(MILLION) != MILLION)
        printf("| A trial run: 1M stands for %d in the rows on children | | | | | |\n",
               scaled(MILLION));
    report_rate("Pipelined cycle of 1M children of one parent, against plain jobs",
                compare(cycle_rate, &children, &plain, ROUNDS), 0.7);
    report_bytes("Resident bytes for a waiting child, against a plain job",
                 bytes_for_each_job(true), bytes_for_each_job(false), 64);
    measure_isolation("Worst lateness while a parent of 1M is done, and they are removed",
                      FULL_CYCLE, finish_the_tree);
    measure_isolation("Worst lateness while a tree of 1M is cancelled", ENQUEUE_READY,
                      cancel_the_tree);
}
