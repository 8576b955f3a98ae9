#include "bench/groups.h"

#include "bench/probe.h"
#include "bench/rounds.h"
#include "support/client.h"

#include <stdio.h>

enum {
    MANY_GROUPS = 100000,
    FEW_GROUPS = 10,
    TAKES = 20000,
    NEWCOMERS = 100,
    PAIRS = 11,
    ALLOCATOR_STEP_BYTES = 16
};

#define CYCLE_SECONDS 0.3

static int64_t number_from(redisContext *client, const char *command)
{
    int64_t number;

    if (!bytes_to_integer(bytes_of(say(client, command)), &number))
        g_error("'%s' gave no number", command);
    return number;
}

static int64_t queue_field(redisContext *client, const char *field)
{
    g_autofree char *label = g_strdup_printf(" %s ", field);
    const char *found = strstr(say(client, "QSTAT 0"), label);

    g_assert(found);
    return g_ascii_strtoll(found + strlen(label), NULL, 10);
}

static void fill_groups_with_sizes(const struct server *server, enum workload workload, int jobs,
                                   int groups, int payload_sizes)
{
    g_autoptr(redisContext) client = client_of(server);

    load_run(&delayq_peer, server,
             (struct load){workload, 4, 256, .jobs = jobs, .groups = groups,
                           .payload_sizes = payload_sizes});
    g_assert(queue_field(client, "groups") == groups);
}

static void fill_groups(const struct server *server, enum workload workload, int jobs, int groups)
{
    fill_groups_with_sizes(server, workload, jobs, groups, 1);
}

static int takes_before_a_newcomer(redisContext *client)
{
    g_assert(strcmp(say(client, "ENQUEUE 0 x ID newcomer GROUP newcomer"), "newcomer") == 0);
    for (int takes = 0; takes < TAKES; takes++) {
        if (g_str_has_prefix(say(client, "TAKE 0 NOACK"), "[0 newcomer "))
            return takes;
    }
    g_error("the newcomer's job was not among the next %d", TAKES);
}

static void measure_turns(void)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);
    int most = 0;

    fill_groups(server, ENQUEUE_READY, scaled(MILLION), FEW_GROUPS);
    for (int i = 0; i < NEWCOMERS; i++) {
        say_many(client, i % FEW_GROUPS, "TAKE 0 NOACK"); /* so that it comes anywhere in a turn */

        int takes = takes_before_a_newcomer(client);

        most = MAX(most, takes);
    }
    printf("| Jobs that go before a newcomer's, behind 1M in %d groups | at most %d | | | "
           "%.2g turns | 1 turn: %s |\n",
           FEW_GROUPS, most, (double)most / FEW_GROUPS, verdict(most <= FEW_GROUPS));
    peer_stop(server);
}

/* Each group has one job leased, which is its limit, and another ready. */
static struct server *start_with_held_groups(int groups)
{
    struct server *server = peer_start(&delayq_peer, true);
    g_autoptr(redisContext) client = client_of(server);

    say_many(client, 1, "QSET 0 GROUPCONCURRENCY 1 LEASE 1h");
    fill_groups(server, ENQUEUE_READY, 2 * groups, groups);
    say_many(client, groups, "TAKE 0");
    say_many(client, 1, "QSET 0 GROUP free CONCURRENCY 1000000");
    g_assert(queue_field(client, "groups-held") == groups);
    return server;
}

static double take_cpu_us(const void *server)
{
    g_autoptr(redisContext) client = client_of(server);
    int takes = scaled(TAKES);

    say_many(client, takes, "ENQUEUE 0 %0100d GROUP free");

    double before_us = peer_cpu_us(server);

    say_many(client, takes, "TAKE 0");

    double used_us = peer_cpu_us(server) - before_us;

    g_assert(number_from(client, "PURGE 0 leased GROUP free") == takes);
    return used_us / takes;
}

static void measure_held_groups(void)
{
    struct server *many = start_with_held_groups(scaled(MANY_GROUPS));
    struct server *few = start_with_held_groups(FEW_GROUPS);

    report_cost("CPU for each take, beside 100,000 held groups against 10",
                compare(take_cpu_us, many, few, PAIRS), 1.5);
    peer_stop(many);
    peer_stop(few);
}

/* If `standing`, each group has a delayed job. If not, it comes and goes with a job of the load. */
static void measure_cycle(const char *name, bool standing)
{
    int groups = scaled(MANY_GROUPS);
    struct trial plain = {peer_start(&delayq_peer, true),
                          {FULL_CYCLE, 4, 64, .seconds = CYCLE_SECONDS}};
    struct trial grouped = {peer_start(&delayq_peer, true), plain.load};

    grouped.load.groups = groups;
    if (standing) {
        fill_groups(plain.server, ENQUEUE_ONLY, groups, 0);
        fill_groups(grouped.server, ENQUEUE_ONLY, groups, groups);
    }
    report_rate(name, compare(trial_rate, &grouped, &plain, PAIRS), 0.7);
    peer_stop(plain.server);
    peer_stop(grouped.server);
}

static double bytes_for_each_job(enum workload workload, int groups, int payload_sizes)
{
    struct server *server = peer_start(&delayq_peer, true);
    double before = peer_resident_bytes(server);

    fill_groups_with_sizes(server, workload, scaled(MILLION), groups, payload_sizes);

    double bytes = (peer_resident_bytes(server) - before) / scaled(MILLION);

    peer_stop(server);
    return bytes;
}

/* Most of these jobs are ready, since a group then also has a place in the line. */
static void measure_memory(void)
{
    double plain = bytes_for_each_job(ENQUEUE_READY, 0, 1);

    report_bytes("Resident bytes for a group of one job, against a plain job",
                 bytes_for_each_job(ENQUEUE_READY, scaled(MILLION), 1), plain, 200);
    report_bytes("Resident bytes for a job in a group of 1,000, against a plain job",
                 bytes_for_each_job(ENQUEUE_READY, scaled(MILLION) / 1000, 1), plain, 24);
    report_bytes("Resident bytes for a job in a group of 100,000, against a plain job",
                 bytes_for_each_job(ENQUEUE_READY, FEW_GROUPS, 1), plain, 24);
    report_bytes("The same for delayed jobs", bytes_for_each_job(ENQUEUE_ONLY, FEW_GROUPS, 1),
                 bytes_for_each_job(ENQUEUE_ONLY, 0, 1), 24);

    /* A plain job of 100 bytes fills its block exactly, so whatever is added costs a whole step. */
    report_bytes("The same for ready jobs with payloads of 100 to 115 bytes",
                 bytes_for_each_job(ENQUEUE_READY, FEW_GROUPS, ALLOCATOR_STEP_BYTES),
                 bytes_for_each_job(ENQUEUE_READY, 0, ALLOCATOR_STEP_BYTES), 24);
}

/* QSET replies at once. The queue's next command waits until all the groups have been reviewed. */
static void apply_setting(redisContext *client, const char *command)
{
    say_many(client, 1, command);
    g_assert(queue_field(client, "groups-held") == 0);
}

static void change_a_default(redisContext *client)
{
    apply_setting(client, "QSET 0 GROUPCONCURRENCY 2");
}

static void set_ordered(redisContext *client)
{
    apply_setting(client, "QSET 0 ORDERED yes");
}

/* A tenth of them, since every page costs about the same. */
static void page_through_groups(redisContext *client)
{
    char cursor[32] = "0";

    for (size_t seen = 0; seen < (size_t)scaled(MILLION / 10);) {
        g_autoptr(redisReply) page = redisCommand(client, "GROUPS 0 CURSOR %s COUNT 1000", cursor);

        g_assert(page && page->elements == 2);
        g_strlcpy(cursor, page->element[0]->str, sizeof cursor);
        seen += page->element[1]->elements;
        g_assert(strcmp(cursor, "0") != 0 || seen >= (size_t)scaled(MILLION));
    }
}

static void delete_the_queue(redisContext *client)
{
    g_assert(number_from(client, "QDEL 0") == scaled(MILLION));
    g_assert(number_from(client, "QLEN 0") == 0); /* which waits until they are freed */
}

static void measure_isolation(void)
{
    static const struct {
        const char *name;
        void (*run)(redisContext *client);
    } steps[] = {{"Worst lateness while a default of 1M groups changes", change_a_default},
                 {"Worst lateness while 1M groups become `ORDERED`", set_ordered},
                 {"Worst lateness while `GROUPS` pages through 1M groups", page_through_groups},
                 {"Worst lateness during `QDEL` of 1M groups", delete_the_queue}};
    double late_ms[G_N_ELEMENTS(steps)][ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        struct server *server = peer_start(&delayq_peer, true);
        g_autoptr(redisContext) client = client_of(server);

        fill_groups(server, ENQUEUE_READY, scaled(MILLION), scaled(MILLION));
        for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
            struct probe *probe = probe_start(server);

            steps[i].run(client);
            late_ms[i][round] = probe_stop_ms(probe, 0);
        }
        peer_stop(server);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        report_worst(steps[i].name, late_ms[i], "ms", 25);
}

void groups_measure(void)
{
    if (scaled(MILLION) != MILLION)
        printf("| A trial run: 1M stands for %d in the rows on groups | | | | | |\n",
               scaled(MILLION));
    measure_turns();
    measure_held_groups();
    measure_cycle("Pipelined cycle over 100,000 groups that come and go, against none", false);
    measure_cycle("Pipelined cycle over 100,000 groups that stay, against none", true);
    measure_memory();
    measure_isolation();
}
