#include "bench/lateness.h"

#include "base/clock.h"
#include "bench/probe.h"
#include "bench/rounds.h"
#include "support/client.h"

enum {
    SPREAD_S = 3,
    DELAY_S = SPREAD_S + 1, /* so that the worker is waiting before the first job is due */
    POLL_US = 10000,
    FLOOD_LEAD_MS = 10000, /* for enqueuing it */
    PROBE_LEAD_MS = 1000,  /* for starting it */
    PROBE_MS = 2500
};

/* A job is due its delay after it was sent, so the request's own way counts as lateness. */
static void produce(struct line *line)
{
    int64_t start_us = g_get_monotonic_time();

    for (int i = 0; i < LATENESS_JOBS; i++) {
        g_usleep((gulong)MAX(
            start_us + SECONDS(SPREAD_S) * i / LATENESS_JOBS - g_get_monotonic_time(), 0));

        struct job job = {.delay_s = DELAY_S, .stamp = g_get_monotonic_time() + SECONDS(DELAY_S)};

        line->peer->write(&line->out, ENQUEUE, &job);
        line_flush(line);
        line_await(line, ENQUEUE, &job);
    }
    if (g_get_monotonic_time() > start_us + SECONDS(DELAY_S))
        g_warning("%s took its jobs too slowly, and that counts as lateness", line->peer->name);
}

void lateness_measure(const struct peer *peer, double *late_ms)
{
    struct server *server = peer_start(peer, true);
    struct line line = line_open(peer, server);
    struct job job = {0};

    produce(&line);

    /* Each acknowledgement goes out together with the next take. */
    for (int taken = 0; taken < LATENESS_JOBS;) {
        bool answers = job.token[0];

        if (answers)
            peer->write(&line.out, ACK, &job);
        peer->write(&line.out, AWAIT, &job);
        line_flush(&line);
        if (answers)
            line_await(&line, ACK, &job);
        line_await(&line, AWAIT, &job);
        if (job.token[0])
            late_ms[taken++] = (double)(g_get_monotonic_time() - job.stamp) / 1000;
        else
            g_usleep(POLL_US);
    }
    sort_numbers(late_ms, LATENESS_JOBS);
    line_close(&line);
    peer_stop(server);
}

static void sleep_until(int64_t time_ms)
{
    g_usleep((gulong)MAX(MILLISECONDS(time_ms) - g_get_real_time(), 0));
}

static void purge_a_million(redisContext *client, const char *queue, const char *state)
{
    const char *purged = say(client, "PURGE %s %s", queue, state);

    g_assert(g_ascii_strtoll(purged, NULL, 10) >= MILLION - MILLION / 10);
    g_assert(strcmp(say(client, "QLEN %s", queue), "0") == 0);
}

double lateness_beside_a_flood_ms(void)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);
    int64_t due_ms = g_get_real_time() / 1000 + FLOOD_LEAD_MS;

    /* The padding is left to hiredis, which copies the text of a format one byte at a time. */
    g_autofree char *command = g_strdup_printf("ENQUEUE flood %%0100d AT %lld", (long long)due_ms);

    say_many(client, MILLION, command);
    sleep_until(due_ms - PROBE_LEAD_MS);

    struct probe *probe = probe_start(server);

    g_assert(g_get_real_time() < MILLISECONDS(due_ms));
    sleep_until(due_ms + PROBE_MS / 2);
    purge_a_million(client, "flood", "ready");

    double worst_ms = probe_stop_ms(probe, PROBE_MS);

    g_assert(info_number(client, "jobs_ready") == 0);
    peer_stop(server);
    return worst_ms;
}

double lateness_beside_compaction_ms(void)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);

    load_run(&delayq_peer, server,
             (struct load){ENQUEUE_ONLY, 4, 256, .queues = 2, .jobs = 2 * MILLION});

    int64_t passes = info_number(client, "log_compactions");
    struct probe *probe = probe_start(server);

    purge_a_million(client, "1", "ALL");

    double worst_ms = probe_stop_ms(probe, PROBE_MS);

    g_assert(info_number(client, "log_compactions") > passes);
    peer_stop(server);
    return worst_ms;
}

double lateness_beside_visits_ms(struct visits *visits)
{
    struct server *server = server_new();
    int http_port = free_port();
    g_autofree char *port = g_strdup_printf("%d", http_port);

    g_assert(server_start(server, FLAGS("--segment-size", "8mb", "--http-port", port)));
    load_run(&delayq_peer, server,
             (struct load){ENQUEUE_ONLY, 4, 256, .queues = 10000, .jobs = MILLION});

    struct probe *probe = probe_start(server);
    struct visitor *visitor = visitor_start(http_port);
    double worst_ms = probe_stop_ms(probe, PROBE_MS);

    *visits = visitor_stop(visitor);
    peer_stop(server);
    return worst_ms;
}
