/* Measures delayq beside Redis and beanstalkd, and prints the rows of docs/performance.md. */
#include "bench/chart.h"
#include "bench/children.h"
#include "bench/floods.h"
#include "bench/groups.h"
#include "bench/lateness.h"
#include "bench/listings.h"
#include "bench/memory.h"
#include "bench/pair.h"
#include "bench/payloads.h"
#include "bench/release.h"
#include "bench/rounds.h"
#include "bench/syncs.h"
#include "bench/users.h"
#include "support/library.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DELAYQ = 0,
    REDIS,
    BEANSTALKD,
    PEERS
};

static const struct peer *const peers[PEERS] = {&delayq_peer, &redis_peer, &beanstalkd_peer};
static const char *chart_path;

static void compare_throughput(const char *name, struct load load, double target)
{
    double rates[PEERS][ROUNDS];
    double cpu_us[PEERS][ROUNDS];

    load.seconds = ROUND_SECONDS;
    for (int round = 0; round < ROUNDS; round++) {
        for (int peer = 0; peer < PEERS; peer++) {
            struct server *server = peer_start(peers[peer], true);
            struct throughput result = load_run(peers[peer], server, load);

            rates[peer][round] = result.per_second;
            cpu_us[peer][round] = result.cpu_us;
            peer_stop(server);
        }
    }
    printf("| %s |", name);
    for (int peer = 0; peer < PEERS; peer++)
        printf(" %.1fk/s, %.1f µs |", median(rates[peer]) / 1000, median(cpu_us[peer]));

    double ratio = median(rates[DELAYQ]) / fmax(median(rates[REDIS]), median(rates[BEANSTALKD]));

    printf(" %.2fx the faster | %gx: %s |\n", ratio, target, verdict(ratio >= target));
}

static void measure_unpipelined(void)
{
    compare_throughput("Enqueue, 50 connections", (struct load){ENQUEUE_ONLY, 50, .pipeline = 1},
                       2.2);
    compare_throughput("Enqueue, take and ack, 50 connections",
                       (struct load){FULL_CYCLE, 50, .pipeline = 1}, 2.2);
}

static void measure_pipelined(void)
{
    compare_throughput("Enqueue, 4 connections, pipeline 64",
                       (struct load){ENQUEUE_ONLY, 4, .pipeline = 64}, 8);
    compare_throughput("Enqueue, take and ack, 4 connections, pipeline 64",
                       (struct load){FULL_CYCLE, 4, .pipeline = 64}, 8);
}

static void measure_lateness(void)
{
    static double late_ms[PEERS][ROUNDS * LATENESS_JOBS];
    double p50[PEERS][ROUNDS];
    double p99[PEERS][ROUNDS];
    struct curve curves[PEERS];

    for (int round = 0; round < ROUNDS; round++) {
        for (int peer = 0; peer < PEERS; peer++) {
            double *these = late_ms[peer] + round * LATENESS_JOBS;

            lateness_measure(peers[peer], these);
            p50[peer][round] = these[LATENESS_JOBS / 2];
            p99[peer][round] = these[LATENESS_JOBS * 99 / 100];
        }
    }
    printf("| Lateness, p50 and p99 |");
    for (int peer = 0; peer < PEERS; peer++) {
        sort_numbers(late_ms[peer], ROUNDS * LATENESS_JOBS);
        curves[peer] = (struct curve){peers[peer]->name, late_ms[peer], ROUNDS * LATENESS_JOBS};
        printf(" %.2f and %.2f ms |", median(p50[peer]), median(p99[peer]));
    }
    printf(" least %.3f ms | never early: %s; p50 under 0.3 ms: %s; p99 within 1 ms of "
           "beanstalkd's: %s |\n",
           late_ms[DELAYQ][0], verdict(late_ms[DELAYQ][0] >= 0), verdict(median(p50[DELAYQ]) < 0.3),
           verdict(median(p99[DELAYQ]) <= median(p99[BEANSTALKD]) + 1));
    if (chart_path)
        chart_write(chart_path, curves, PEERS);
}

static void rewrite_redis(const struct server *server)
{
    g_autoptr(redisContext) client = client_of(server);

    await_info(client, "aof_rewrite_in_progress", 0);
    say(client, "BGREWRITEAOF");
    await_info(client, "aof_rewrite_in_progress", 0);
}

static void measure_a_million(void)
{
    struct server *servers[PEERS];
    double bytes[PEERS];
    double seconds[PEERS][ROUNDS];

    for (int peer = 0; peer < PEERS; peer++) {
        servers[peer] = peer_start(peers[peer], peer == DELAYQ);
        bytes[peer] = -peer_resident_bytes(servers[peer]);
        fill(peers[peer], servers[peer], MILLION);
        bytes[peer] = (bytes[peer] + peer_resident_bytes(servers[peer])) / MILLION - PAYLOAD_BYTES;
        if (peer == REDIS)
            rewrite_redis(servers[peer]);
    }
    sync();
    for (int round = 0; round < ROUNDS; round++) {
        for (int peer = 0; peer < PEERS; peer++)
            seconds[peer][round] = restart_s(peers[peer], servers[peer]);
    }

    double ratio = median(seconds[DELAYQ]) / median(seconds[REDIS]);

    printf("| Resident bytes for each job beyond its payload, 1M pending | %.0f | %.0f | %.0f | | "
           "100: %s |\n",
           bytes[DELAYQ], bytes[REDIS], bytes[BEANSTALKD], verdict(bytes[DELAYQ] <= 100));
    printf("| Restart to first answer, 1M pending | %.2f s | %.2f s | %.2f s | %.2f of Redis's | "
           "0.25: %s |\n",
           median(seconds[DELAYQ]), median(seconds[REDIS]), median(seconds[BEANSTALKD]), ratio,
           verdict(ratio <= 0.25));
    for (int peer = 0; peer < PEERS; peer++)
        peer_stop(servers[peer]);
}

static void measure_isolation(void)
{
    double flood_ms[ROUNDS];
    double compaction_ms[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        flood_ms[round] = lateness_beside_a_flood_ms();
        compaction_ms[round] = lateness_beside_compaction_ms();
    }
    report_worst("Worst lateness while 1M jobs of another queue fall due and are purged", flood_ms,
                 "ms", 25);
    report_worst("Worst lateness during compaction", compaction_ms, "ms", 25);
}

static void measure_dashboard(void)
{
    double late_ms[ROUNDS];
    double page_ms[ROUNDS];
    double scrape_ms[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        struct visits visits;

        late_ms[round] = lateness_beside_visits_ms(&visits);
        page_ms[round] = visits.slowest_page_ms;
        scrape_ms[round] = visits.slowest_scrape_ms;
    }
    report_worst("Worst lateness beside pages and scrapes, 1M jobs in 10,000 queues", late_ms, "ms",
                 25);
    printf(
        "| Slowest request of a page, and slowest scrape, meanwhile | %.1f and %.1f ms | | | | |\n",
        median(page_ms), median(scrape_ms));
}

static void compare_cost(const char *name, struct server *const *servers, const struct load *loads)
{
    double cpu_us[2][ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        for (int side = 0; side < 2; side++)
            cpu_us[side][round] = load_run(&delayq_peer, servers[side], loads[side]).cpu_us;
    }

    double ratio = median(cpu_us[1]) / median(cpu_us[0]);

    printf("| %s | %.1f against %.1f µs | | | %.2fx | 1.5x: %s |\n", name, median(cpu_us[1]),
           median(cpu_us[0]), ratio, verdict(ratio <= 1.5));
}

static void measure_scale(void)
{
    struct server *const servers[] = {peer_start(&delayq_peer, true),
                                      peer_start(&delayq_peer, true)};
    const struct load enqueue = {ENQUEUE_ONLY, 4, 64, .jobs = MILLION / 10};
    const struct load cycle = {FULL_CYCLE, 4, 64, .jobs = MILLION / 10};

    compare_cost("CPU for each job, 10,000 queues against 10", servers,
                 (struct load[]){{FULL_CYCLE, 4, 64, 10, .jobs = MILLION / 10},
                                 {FULL_CYCLE, 4, 64, 10000, .jobs = MILLION / 10}});
    compare_cost(
        "CPU for each job, 10,000 blocked workers against 10", servers,
        (struct load[]){{HAND_OVER, 11, 10, .jobs = 15000}, {HAND_OVER, 10001, 10, .jobs = 15000}});
    fill(&delayq_peer, servers[0], MILLION);
    fill(&delayq_peer, servers[1], 10 * MILLION);
    compare_cost("CPU for each enqueue, take and ack, 10M pending against 1M", servers,
                 (struct load[]){cycle, cycle});
    compare_cost("CPU for each delayed enqueue, 10M pending against 1M", servers,
                 (struct load[]){enqueue, enqueue});
    peer_stop(servers[0]);
    peer_stop(servers[1]);
}

static int do_nothing(delayq_run *run, void *context)
{
    (void)run;
    (void)context;
    return 0;
}

static void measure_executor(void)
{
    const int jobs = 200000;
    double rates[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        struct server *server = server_new();
        g_autoptr(delayq_client) client = library_start(server, FLAGS("--segment-size", "8mb"));
        g_autoptr(redisContext) producer = client_of(server);
        delayq_executor *executor;

        say_many(producer, jobs, "ENQUEUE q x");

        int64_t start_us = g_get_monotonic_time();

        g_assert(delayq_executor_start(
                     client, Q, do_nothing, NULL,
                     &(delayq_executor_options){sizeof(delayq_executor_options), .threads = 8},
                     &executor) == DELAYQ_OK);
        await_info(producer, "total_acked", jobs);
        rates[round] = jobs * 1e6 / (double)(g_get_monotonic_time() - start_us);
        delayq_executor_free(executor);
        peer_stop(server);
    }
    printf("| One C executor, 8 threads, empty jobs | %.0fk/s | | | | 20k/s: %s |\n",
           median(rates) / 1000, verdict(median(rates) >= 20000));
}

static void compare_replicated_enqueue(void)
{
    const struct load load = {ENQUEUE_ONLY, 4, .pipeline = 64, .seconds = ROUND_SECONDS};
    double ours[ROUNDS];
    double theirs[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        struct pair pair = pair_start();

        ours[round] = load_run(&delayq_peer, pair.leader, load).per_second;
        pair_stop(pair);

        struct server *redis = peer_start(&redis_peer, true);

        theirs[round] = load_run(&redis_peer, redis, load).per_second;
        peer_stop(redis);
    }

    double ratio = median(ours) / median(theirs);

    printf("| Enqueue, 4 connections, pipeline 64, on PostgreSQL with a synchronous standby | "
           "%.1fk/s | %.1fk/s, unreplicated | | %.2fx | 1x: %s |\n",
           median(ours) / 1000, median(theirs) / 1000, ratio, verdict(ratio >= 1));
}

static void measure_cluster(void)
{
    static const struct {
        const char *name;
        int signal;
        double target_s;
    } ends[] = {{"Takeover from a leader that is killed", SIGKILL, 5},
                {"Takeover from a leader that freezes", SIGSTOP, 5},
                {"Takeover after SIGTERM", SIGTERM, 1}};

    compare_replicated_enqueue();

    struct pair pair = pair_start();

    fill(&delayq_peer, pair.leader, MILLION);
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        double seconds[ROUNDS];

        for (int round = 0; round < ROUNDS; round++)
            seconds[round] = pair_takeover_s(&pair, ends[i].signal);
        report_worst(ends[i].name, seconds, "s", ends[i].target_s);
    }

    double turn_ms = pair_purge_turn_ms(&pair);

    printf(
        "| Longest turn of a standby that loads 2M jobs and applies their `PURGE` | %.1f ms | | | "
        "| 25 ms: %s |\n",
        turn_ms, verdict(turn_ms <= 25));
    pair_stop(pair);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*measure)(void);
    } parts[] = {{"unpipelined", measure_unpipelined},
                 {"pipelined", measure_pipelined},
                 {"lateness", measure_lateness},
                 {"million", measure_a_million},
                 {"isolation", measure_isolation},
                 {"scale", measure_scale},
                 {"executor", measure_executor},
                 {"dashboard", measure_dashboard},
                 {"cluster", measure_cluster},
                 {"release", release_compare},
                 {"groups", groups_measure},
                 {"children", children_measure},
                 {"payloads", payloads_measure},
                 {"memory", memory_measure},
                 {"listings", listings_measure},
                 {"users", users_measure},
                 {"syncs", syncs_measure},
                 {"floods", floods_measure}};
    struct rlimit files;
    int measured = 0;

    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    setvbuf(stdout, NULL, _IOLBF, 0);
    chart_path = g_getenv("BENCH_CHART");
    puts("| Measure | delayq | Redis | beanstalkd | Result | Target |\n|---|---|---|---|---|---|");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (count > 1 && !g_strv_contains((const char *const *)arguments + 1, parts[i].name))
            continue;
        parts[i].measure();
        measured++;
    }
    if (count > 1 && measured != count - 1)
        fputs("the parts are listed at the top of scripts/bench\n", stderr);
    return count > 1 && measured != count - 1;
}
