/* kill -9 under producers and workers: no confirmed job is lost, and no acknowledged job returns.
 */
#include "support/client.h"

#include <signal.h>
#include <stdatomic.h>

enum {
    KILLS = 21,
    THREADS = 6,
    MOST_JOBS = 4000000,
    PROGRESS_PER_LIFE = 150 /* acknowledgements between two kills */
};

enum fate {
    CONFIRMED = 1,
    ACK_SENT = 2,
    ACKED = 4,
    FOUND = 8 /* still there at the end */
};

struct history {
    int port;
    _Atomic bool stop;
    _Atomic int next_job;
    _Atomic int acked;
    _Atomic int returned;
    _Atomic unsigned char *fates;
};

static void produce(struct history *history, redisContext *client)
{
    int job = history->next_job++;

    g_assert(job < MOST_JOBS);
    if (g_ascii_isdigit(say(client, "ENQUEUE q payload-%d ID %d DELAY %dms LEASE 300ms BACKOFF 0",
                            job, job, job % 20)[0]))
        history->fates[job] |= CONFIRMED;
}

static void work(struct history *history, redisContext *client)
{
    g_autoptr(redisReply) delivery = redisCommand(client, "BTAKE q TIMEOUT 50ms");

    if (!delivery || delivery->type != REDIS_REPLY_ARRAY)
        return;

    int64_t job = g_ascii_strtoll(delivery->element[1]->str, NULL, 10);

    g_assert(job == g_ascii_strtoll(delivery->element[2]->str + strlen("payload-"), NULL, 10));
    history->fates[job] |= ACK_SENT;
    if (strcmp(say(client, "ACK q %s", delivery->element[3]->str), "1") != 0)
        return;
    history->returned += (atomic_fetch_or(&history->fates[job], ACKED) & ACKED) != 0;
    history->acked++;
}

static void repeat(struct history *history, void (*act)(struct history *, redisContext *))
{
    while (!history->stop) {
        g_autoptr(redisContext) client = client_try(history->port);

        while (client && !client->err && !history->stop)
            act(history, client);
        g_usleep(1000);
    }
}

static void *run_producer(void *history)
{
    repeat(history, produce);
    return NULL;
}

static void *run_worker(void *history)
{
    repeat(history, work);
    return NULL;
}

static void note_what_is_left(struct history *history, redisContext *client)
{
    for (char cursor[32] = "0";;) {
        g_autoptr(redisReply) page = redisCommand(client, "JOBS q CURSOR %s", cursor);

        for (size_t i = 0; i < page->element[1]->elements; i++)
            history
                ->fates[g_ascii_strtoll(page->element[1]->element[i]->element[3]->str, NULL, 10)] |=
                FOUND;
        g_strlcpy(cursor, page->element[0]->str, sizeof cursor);
        if (strcmp(cursor, "0") == 0)
            return;
    }
}

static void nothing_confirmed_is_lost_and_nothing_acknowledged_returns(void **state)
{
    struct server *server = *state;
    struct history history = {.port = server->port, .fates = g_malloc0(MOST_JOBS)};
    pthread_t threads[THREADS];

    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, i % 2 ? run_producer : run_worker, &history);
    for (int life = 0; life < KILLS; life++) {
        int goal = history.acked + PROGRESS_PER_LIFE;

        /* Under all three modes a change is written before its reply. */
        require(server_start(server, FLAGS("--segment-size", "64kb", "--appendfsync",
                                           FLAGS("always", "everysec", "no")[life % 3])));
        while (history.acked < goal)
            g_usleep(1000);
        g_usleep((gulong)g_random_int_range(0, 30000));
        server_stop(server, SIGKILL);
    }
    history.stop = true;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    g_autoptr(redisContext) client = client_start(server, NULL);

    note_what_is_left(&history, client);
    assert_int_equal(history.returned, 0);
    for (int job = 0; job < history.next_job; job++) {
        unsigned fate = history.fates[job];

        assert_false(fate & CONFIRMED && !(fate & (ACK_SENT | FOUND)));
        assert_false(fate & ACKED && fate & FOUND);
    }
    g_free((void *)history.fates);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(nothing_confirmed_is_lost_and_nothing_acknowledged_returns)};

    return RUN_TESTS(tests);
}
