#include "bench/probe.h"

#include "support/client.h"

enum {
    PROBES = 30000,
    GAP_MS = 2,
    MARGIN_MS = 50 /* for the thread to start, and for work that follows a command's reply */
};

struct probe {
    redisContext *worker;
    GThread *thread;
    int64_t start_ms; /* jobs that fell due during the setting up do not count */
    int end_ms;       /* after the start; atomic */
    double worst_ms;
};

static int64_t now_ms(void)
{
    return g_get_real_time() / 1000;
}

static void *take_jobs(void *context)
{
    struct probe *probe = context;

    for (int64_t due_ms = 0; due_ms - probe->start_ms < g_atomic_int_get(&probe->end_ms);) {
        g_autoptr(redisReply) jobs = redisCommand(probe->worker, "BTAKE probe COUNT 1000 NOACK");
        double taken_ms = (double)g_get_real_time() / 1000;

        if (!jobs || jobs->elements == 0)
            g_error("the probe ran out of jobs, or lost its server");
        for (size_t i = 0; i < jobs->elements; i++) {
            due_ms = jobs->element[i]->element[5]->integer;
            if (due_ms >= probe->start_ms)
                probe->worst_ms = MAX(probe->worst_ms, taken_ms - (double)due_ms);
        }
    }
    return NULL;
}

struct probe *probe_start(const struct server *server)
{
    struct probe *probe = g_new(struct probe, 1);
    int64_t first_ms = now_ms();

    *probe = (struct probe){.worker = client_of(server), .end_ms = INT_MAX};
    for (int i = 0; i < PROBES; i++)
        redisAppendCommand(probe->worker, "ENQUEUE probe x AT %lld",
                           (long long)first_ms + i * GAP_MS);
    for (int i = 0; i < PROBES; i++)
        g_assert(hear(probe->worker)[0] == '@');
    probe->start_ms = now_ms() + MARGIN_MS;
    probe->thread = g_thread_new("probe", take_jobs, probe);
    g_usleep(MARGIN_MS * 1000);
    return probe;
}

double probe_stop_ms(struct probe *probe, int64_t least_ms)
{
    int64_t end_ms = now_ms() + MARGIN_MS - probe->start_ms;

    g_atomic_int_set(&probe->end_ms, (int)MAX(end_ms, least_ms));
    g_thread_join(probe->thread);

    double worst_ms = probe->worst_ms;

    g_assert(say(probe->worker, "QDEL probe")[0] != '-');
    g_assert(strcmp(say(probe->worker, "QLEN probe"), "0") == 0); /* once they are freed */
    redisFree(probe->worker);
    g_free(probe);
    return worst_ms;
}
