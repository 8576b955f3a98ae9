#include "bench/payloads.h"

#include "base/clock.h"
#include "base/random.h"
#include "bench/probe.h"
#include "bench/rounds.h"
#include "support/client.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define LIMIT_BYTES (64 * MIB)
#define CALM_US SECONDS(scaled(20))
#define SLOW_SYNC_US MILLISECONDS(20)

enum {
    IN_ORDER, /* the queues */
    AT_RANDOM,

    DUE_JOBS = 4000, /* one for each millisecond */
    DUE_LEAD_MS = 3000,
    DUE_STRIDE = 1543, /* a prime, so that their order in the file is not that of their times */
    FILLERS = 25,      /* after each of them */
    DISK_THREADS = 16,
    DISK_READS = 4000 /* of each */
};

static int64_t all_jobs(void)
{
    return 5 * (int64_t)scaled(MILLION);
}

static void spawn_with(struct server *server, size_t limit_bytes)
{
    g_autofree char *limit = g_strdup_printf("%zu", limit_bytes);

    server_spawn(server, FLAGS("--segment-size", "8mb", "--payload-memory", limit));
    peer_await(&delayq_peer, server);
}

static size_t limit_bytes(void)
{
    return (size_t)scaled(LIMIT_BYTES);
}

static double peak_bytes(const struct server *server)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", server->pid);
    g_autofree char *status = NULL;

    g_assert(g_file_get_contents(path, &status, NULL, NULL));
    return g_ascii_strtod(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL) * KIB;
}

/* Returns the file, with none of it in the page cache. */
static int open_cold_scratch(const struct server *server)
{
    int file = server_open_scratch(server, O_RDONLY);

    g_assert(fdatasync(file) == 0 && posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
    return file;
}

/* Each round adds a fifth of the jobs. */
static double enqueue_rate(const void *server)
{
    struct load load = {
        ENQUEUE_READY,          4, 64, .jobs = all_jobs() / ROUNDS / 2, .large_payloads = true,
        .first_queue = IN_ORDER};
    double seconds = 1 / load_run(&delayq_peer, server, load).per_second;

    load.first_queue = AT_RANDOM;
    load.priorities = 1000;
    return 2 / (seconds + 1 / load_run(&delayq_peer, server, load).per_second);
}

static double redis_bytes(void)
{
    struct server *server = peer_start(&redis_peer, false);
    double before = peer_resident_bytes(server);

    load_run(&redis_peer, server,
             (struct load){ENQUEUE_ONLY, 4, 256, .jobs = all_jobs() / 10, .large_payloads = true});

    double bytes = (peer_resident_bytes(server) - before) * 10 / (double)all_jobs();

    peer_stop(server);
    return bytes;
}

static void measure_memory(struct server *server)
{
    double filled = (peak_bytes(server) - (double)limit_bytes()) / (double)all_jobs();

    server_stop(server, SIGKILL);

    int64_t start_us = g_get_monotonic_time();

    spawn_with(server, limit_bytes());

    double seconds = (double)(g_get_monotonic_time() - start_us) / 1e6;
    double restarted = (peak_bytes(server) - (double)limit_bytes()) / (double)all_jobs();

    printf(
        "| Peak resident bytes for each job beyond the limit: filling, and in a restart of %.0f s "
        "| %.0f and %.0f | %.0f | | | 120: %s |\n",
        seconds, filled, restarted, redis_bytes(), verdict(MAX(filled, restarted) <= 120));
}

/* The fillers push the jobs out of memory, and keep them apart in the file. */
static int64_t enqueue_due_jobs(redisContext *client)
{
    g_autofree char *payload = g_strnfill(LARGE_PAYLOAD_BYTES, 'x');

    for (int i = 0; i < DUE_JOBS; i++) {
        redisAppendCommand(client, "ENQUEUE due %s DELAY 1d ID %d", payload, i);
        for (int filler = 0; filler < FILLERS; filler++)
            redisAppendCommand(client, "ENQUEUE filler %s DELAY 1d", payload);
        for (int left = i % 20 == 19 ? 20 * (1 + FILLERS) : 0; left > 0; left--)
            g_assert(hear(client)[0] != '-');
    }

    int64_t first_ms = g_get_real_time() / 1000 + DUE_LEAD_MS;

    for (int i = 0; i < DUE_JOBS; i++)
        redisAppendCommand(client, "RESCHEDULE due %d AT %lld", i,
                           (long long)first_ms + i * DUE_STRIDE % DUE_JOBS);
    for (int i = 0; i < DUE_JOBS; i++)
        g_assert(hear(client)[0] != '-');
    return first_ms;
}

static double due_lateness_p99_ms(const void *side)
{
    const struct server *server = side;
    g_autoptr(redisContext) client = client_of(server);
    int64_t first_ms = enqueue_due_jobs(client);
    int64_t reads = info_number(client, "payloads_reads");
    bool is_cold = info_number(client, "payload_memory") > 0;
    double late_ms[DUE_JOBS];

    if (is_cold)
        close(open_cold_scratch(server));
    g_assert(g_get_real_time() / 1000 < first_ms - 1000);
    for (size_t taken = 0; taken < DUE_JOBS;) {
        g_autoptr(redisReply) jobs = redisCommand(client, "BTAKE due COUNT 100 NOACK");
        double now_ms = (double)g_get_real_time() / 1000;

        for (size_t i = 0; i < jobs->elements; i++)
            late_ms[taken++] = now_ms - (double)jobs->element[i]->element[5]->integer;
    }
    g_assert(!is_cold || info_number(client, "payloads_reads") - reads > DUE_JOBS / 4);
    sort_numbers(late_ms, DUE_JOBS);
    return late_ms[DUE_JOBS * 99 / 100];
}

static void *read_at_random(void *file)
{
    struct random random = {g_random_int()};
    char bytes[LARGE_PAYLOAD_BYTES];

    for (int i = 0; i < DISK_READS; i++)
        g_assert(pread(*(int *)file, bytes, sizeof bytes,
                       (off_t)(random_below(&random, (uint64_t)all_jobs() / 2) * sizeof bytes)) >
                 0);
    return NULL;
}

static double plain_read_rate(const struct server *server)
{
    int file = open_cold_scratch(server);
    GThread *threads[DISK_THREADS];
    int64_t start_us = g_get_monotonic_time();

    for (size_t i = 0; i < DISK_THREADS; i++)
        threads[i] = g_thread_new("reader", read_at_random, &file);
    for (size_t i = 0; i < DISK_THREADS; i++)
        g_thread_join(threads[i]);
    close(file);
    return DISK_THREADS * DISK_READS * 1e6 / (double)(g_get_monotonic_time() - start_us);
}

/* A disk with its own cache goes on writing long after sync(), and holds up syncs meanwhile. */
static void await_calm_disk(const struct server *server)
{
    g_autofree char *path = g_build_filename(server->home, "calm", NULL);
    int file = open(path, O_WRONLY | O_CREAT | O_DSYNC | O_CLOEXEC, 0600);
    int64_t now_us = g_get_monotonic_time();
    int64_t calm_us = now_us + CALM_US;

    g_assert(file >= 0);
    sync();
    for (int64_t end_us = now_us + 6 * CALM_US; now_us < MIN(calm_us, end_us); g_usleep(5000)) {
        int64_t start_us = g_get_monotonic_time();

        g_assert(pwrite(file, "x", 1, 0) == 1);
        now_us = g_get_monotonic_time();
        if (now_us - start_us > SLOW_SYNC_US)
            calm_us = now_us + CALM_US;
    }
    close(file);
    if (now_us < calm_us)
        puts("| The idle disk still took over 20 ms for some syncs before the drains | | | | | |");
}

static void measure_drain(const struct server *server, const char *order, int queue, double disk)
{
    double rates[ROUNDS];
    double late_ms[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        close(open_cold_scratch(server));

        struct probe *probe = probe_start(server);

        rates[round] = load_run(&delayq_peer, server,
                                (struct load){DRAIN, 4, 64, .jobs = all_jobs() / 50,
                                              .large_payloads = true, .first_queue = queue})
                           .per_second;
        late_ms[round] = probe_stop_ms(probe, 0);
    }
    printf(
        "| Take and ack of a cold backlog, %s | %.1fk/s | | | the disk gives %.1fk random reads/s "
        "| 20k/s, or 0.7 of the disk's: %s |\n",
        order, median(rates) / 1000, disk / 1000, verdict(median(rates) >= MIN(20000, 0.7 * disk)));
    report_worst("Worst lateness beside that drain", late_ms, "ms", 25);
}

void payloads_measure(void)
{
    struct server *cold = server_new();
    struct server *warm = server_new();

    if (scaled(MILLION) != MILLION)
        printf("| A trial run, with %d jobs in the rows on payloads | | | | | |\n",
               (int)all_jobs());
    sync();
    spawn_with(cold, limit_bytes());
    spawn_with(warm, 0);
    report_rate("Pipelined enqueue of 5M jobs of 1 KiB under `payload-memory 64mb`, against none",
                compare(enqueue_rate, cold, warm, ROUNDS), 0.6);
    measure_memory(cold);

    struct comparison late_ms = compare(due_lateness_p99_ms, cold, warm, ROUNDS);

    printf("| p99 lateness of cold jobs that fall due at 1,000 a second, against warm ones | %.2f "
           "against %.2f ms | | | %+.2f ms | 1 ms more: %s |\n",
           late_ms.a, late_ms.b, late_ms.a - late_ms.b, verdict(late_ms.a - late_ms.b <= 1));
    peer_stop(warm);
    await_calm_disk(cold);

    double disk = plain_read_rate(cold);

    measure_drain(cold, "in order of arrival", IN_ORDER, disk);
    measure_drain(cold, "in random order", AT_RANDOM, disk);
    peer_stop(cold);
}
