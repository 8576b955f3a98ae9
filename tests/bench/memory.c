#include "bench/memory.h"

#include "bench/probe.h"
#include "bench/rounds.h"
#include "support/client.h"

#include <math.h>
#include <stdio.h>

#define RETURN_US 3000000 /* for the memory of jobs that have gone to come back */

enum {
    BATCH = 1000,
    PRIORITIES = 8,
    FREEING_ROUNDS = 2,
    TEXT_BYTES = 40,
    LONG_TEXT_BYTES = 2000,
    SHORT_TEXT_BYTES = 64,
    DRAINED_QUEUES = 86000
};

static double megabytes(double bytes)
{
    return bytes / (double)MIB;
}

/* Returns how many of that many replies were not errors. */
static int hear_many(redisContext *client, int count)
{
    int good = 0;

    for (int i = 0; i < count; i++) {
        g_autoptr(redisReply) reply = NULL;

        g_assert(redisGetReply(client, (void **)&reply) == REDIS_OK);
        good += reply->type != REDIS_REPLY_ERROR;
    }
    return good;
}

/* Enqueues 100-byte jobs until one is refused. */
static int fill_to_the_limit(redisContext *client)
{
    g_autofree char *payload = g_strnfill(PAYLOAD_BYTES, 'x');
    int jobs = 0;

    for (int accepted = BATCH; accepted == BATCH; jobs += accepted) {
        for (int i = 0; i < BATCH; i++)
            redisAppendCommand(client, "ENQUEUE 0 %s", payload);
        accepted = hear_many(client, BATCH);
    }
    return jobs;
}

static void answer_all(redisContext *client, int jobs, bool fails, size_t text_bytes)
{
    g_autofree char *text = g_strnfill(text_bytes, 'e');

    say_many(client, 1, "QSET 0 HISTORY 0 KEEP 1h");
    while (jobs > 0) {
        g_autoptr(redisReply) taken = redisCommand(client, "TAKE 0 COUNT %d", BATCH);
        int count = (int)taken->elements;

        for (int i = 0; i < count; i++)
            redisAppendCommand(client, fails ? "NACK 0 %s DELAY 1h ERROR %s" : "ACK 0 %s RESULT %s",
                               taken->element[i]->element[3]->str, text);
        g_assert(count > 0 && hear_many(client, count) == count);
        jobs -= count;
    }
}

static void measure_answer(const char *name, bool fails)
{
    struct server *server = peer_start(&delayq_peer, false);
    g_autoptr(redisContext) client = client_of(server);
    int jobs = scaled(MILLION);

    load_run(&delayq_peer, server, (struct load){ENQUEUE_READY, 4, 64, .jobs = jobs});

    double before = peer_resident_bytes(server);

    answer_all(client, jobs, fails, TEXT_BYTES);

    double bytes = (peer_resident_bytes(server) - before) / jobs - TEXT_BYTES;

    printf("| Resident bytes that %s adds to a job, without its text or history | %.0f | | | | "
           "100: %s |\n",
           name, bytes, verdict(bytes <= 100));
    peer_stop(server);
}

static void measure_outage(void)
{
    struct server *server = peer_start(&delayq_peer, false);
    g_autoptr(redisContext) client = client_of(server);
    int limit = scaled(100 << 20);
    double empty = peer_resident_bytes(server);

    g_assert(strcmp(say(client, "CONFIG SET maxmemory %d", limit), "OK") == 0);

    int jobs = fill_to_the_limit(client);
    double bound = limit + (double)jobs * (100 + SHORT_TEXT_BYTES);

    answer_all(client, jobs, true, LONG_TEXT_BYTES);

    double bytes = peer_resident_bytes(server) - empty;

    printf("| Resident growth at `maxmemory 100mb`, once every job has failed with a 2 KB error | "
           "%.0f MiB | | | %d jobs | %.0f MiB: %s |\n",
           megabytes(bytes), jobs, megabytes(bound), verdict(bytes <= bound));
    peer_stop(server);
}

static void measure_idle_queues(void)
{
    struct server *server = peer_start(&delayq_peer, false);
    g_autoptr(redisContext) client = client_of(server);
    int queues = scaled(DRAINED_QUEUES);
    double empty = peer_resident_bytes(server);

    for (int first = 0; first < queues; first += BATCH) {
        int count = MIN(BATCH, queues - first);

        for (int i = first; i < first + count; i++) {
            redisAppendCommand(client, "ENQUEUE idle-%d x", i);
            redisAppendCommand(client, "TAKE idle-%d NOACK", i);
        }
        g_assert(hear_many(client, 2 * count) == 2 * count);
    }

    double bytes = (peer_resident_bytes(server) - empty) / queues;

    say(client, "CONFIG SET maxmemory %d", scaled(100 << 20));

    int beside = fill_to_the_limit(client);

    say_many(client, 1, "QDEL 0");
    say(client, "QLEN 0");

    int alone = fill_to_the_limit(client);

    printf("| Jobs that fit in `maxmemory 100mb` after 86,000 queues have drained, against none | "
           "%d against %d | | | %.0f resident bytes for each queue | as many: %s |\n",
           beside, alone, bytes, verdict(beside >= alone));
    peer_stop(server);
}

/* With 14-byte payloads. One more goes to the queue "stays" after each 10,000. */
static void enqueue_small_jobs(redisContext *client, int jobs, int priorities)
{
    g_autoptr(GString) batch = g_string_new("");

    for (int i = 0; i < BATCH; i++)
        g_string_append_printf(batch, "ENQUEUE 0 fourteen-bytes PRIORITY %d\r\n", i % priorities);
    for (int done = 0; done < jobs; done += BATCH) {
        redisAppendFormattedCommand(client, batch->str, batch->len);
        g_assert(hear_many(client, BATCH) == BATCH);
        if (done % (10 * BATCH) == 0)
            say_many(client, 1, "ENQUEUE stays fourteen-bytes");
    }
}

static void purge(redisContext *client)
{
    say_many(client, 1, "PURGE 0 ALL");
}

static void drain(redisContext *client)
{
    for (size_t count = 1; count > 0;) {
        g_autoptr(redisReply) taken = redisCommand(client, "TAKE 0 COUNT %d NOACK", BATCH);

        count = taken->elements;
    }
}

static void measure_freeing(const char *name, int priorities, void (*free_jobs)(redisContext *))
{
    double late_ms = 0;
    double grown = 0;
    double left = 0;

    for (int round = 0; round < FREEING_ROUNDS; round++) {
        struct server *server = peer_start(&delayq_peer, false);
        g_autoptr(redisContext) client = client_of(server);
        double empty = peer_resident_bytes(server);

        enqueue_small_jobs(client, scaled(3 * MILLION), priorities);
        grown = fmax(grown, peer_resident_bytes(server) - empty);

        struct probe *probe = probe_start(server);

        free_jobs(client);
        g_assert(strcmp(say(client, "QLEN 0"), "0") == 0);
        g_usleep(RETURN_US);
        left = fmax(left, peer_resident_bytes(server) - empty);
        late_ms = fmax(late_ms, probe_stop_ms(probe, 0));
        peer_stop(server);
    }
    printf("| Worst lateness while 3M jobs of 14 bytes are freed by %s, in %d rounds | %.3g ms | | "
           "| | 25 ms: %s |\n",
           name, FREEING_ROUNDS, late_ms, verdict(late_ms <= 25));
    printf("| Resident growth that is left 3 s after that, with 1 job in 10,000 staying | %.0f MiB "
           "of %.0f | | | %.2f | 0.1: %s |\n",
           megabytes(left), megabytes(grown), left / grown, verdict(left <= grown / 10));
}

void memory_measure(void)
{
    if (scaled(MILLION) != MILLION)
        printf("| A trial run: sizes in the rows on memory are divided by %d | | | | | |\n",
               MILLION / scaled(MILLION));
    measure_answer("one failure", true);
    measure_answer("a kept result", false);
    measure_outage();
    measure_idle_queues();
    measure_freeing("`PURGE`", 1, purge);
    measure_freeing("a drain with 8 priorities", PRIORITIES, drain);
}
