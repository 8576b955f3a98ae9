#include "bench/floods.h"

#include "base/clock.h"
#include "bench/probe.h"
#include "bench/rounds.h"
#include "support/client.h"

enum {
    PIPELINE = 1000,
    MANY_QUEUES = 10000,
    PROBE_LEAD_MS = 1500, /* for starting it */
    SLOWEST_ENQUEUE_US = 12
};

static void enqueue_over(redisContext *client, int jobs, int queues, const char *options,
                         const char *cron)
{
    g_autofree char *format =
        g_strconcat("ENQUEUE q%d x ID j%d ", options, cron ? " CRON %s" : "", NULL);

    for (int i = 1; i <= jobs; i++) {
        redisAppendCommand(client, format, i % queues, i, cron);
        for (int left = i % PIPELINE == 0 || i == jobs ? (i - 1) % PIPELINE + 1 : 0; left > 0;
             left--)
            g_assert(hear(client)[0] == 'j');
    }
}

/* `cron` may be NULL. With it, the first runs are at the AT too. */
static void measure_flood(const char *name, int jobs, int queues, const char *cron)
{
    double late_ms[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        struct server *server = peer_start(&delayq_peer, true);
        g_autoptr(redisContext) client = client_of(server);
        int64_t lead_us = (int64_t)jobs * SLOWEST_ENQUEUE_US * (cron ? 2 : 1);
        int64_t due_ms = 1000 * ((g_get_real_time() + lead_us) / SECONDS(1) + 3);
        g_autofree char *options = g_strdup_printf("AT %lld", (long long)due_ms);

        enqueue_over(client, jobs, queues, options, cron);
        g_usleep((gulong)MAX(MILLISECONDS(due_ms - PROBE_LEAD_MS) - g_get_real_time(), 0));

        struct probe *probe = probe_start(server);

        g_assert(g_get_real_time() < MILLISECONDS(due_ms));
        while (info_number(client, "jobs_ready") < jobs)
            g_usleep(50000);
        late_ms[round] = probe_stop_ms(probe, 0);
        peer_stop(server);
    }
    report_worst(name, late_ms, "ms", 25);
}

static void measure_fair_take(void)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);
    g_autoptr(GString) take = g_string_new("TAKE q0 COUNT 10000 FAIR");
    double late_ms[ROUNDS];

    for (int i = 1; i < MANY_QUEUES; i++)
        g_string_append_printf(take, " OR q%d", i);
    enqueue_over(client, ROUNDS * MANY_QUEUES, MANY_QUEUES, "LEASE 1h", NULL);
    for (int round = 0; round < ROUNDS; round++) {
        struct probe *probe = probe_start(server);
        g_autoptr(redisReply) jobs = redisCommand(client, take->str);

        g_assert(jobs->elements == MANY_QUEUES);
        late_ms[round] = probe_stop_ms(probe, 0);
    }
    report_worst("Worst lateness beside a `FAIR` take of 10,000 jobs from 10,000 queues", late_ms,
                 "ms", 25);
    peer_stop(server);
}

void floods_measure(void)
{
    measure_flood("Worst lateness while 1M jobs in 10,000 queues fall due at once", scaled(MILLION),
                  MANY_QUEUES, NULL);
    measure_flood("Worst lateness while 200,000 cron jobs in 1,000 queues fall due at once",
                  scaled(200000), 1000, "* * * * * *");
    measure_fair_take();
}
