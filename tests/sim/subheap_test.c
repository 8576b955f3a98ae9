/* The jobs that stand behind their group's first are not forgotten by what goes through a queue. */
#include "core/rescan.h"
#include "core/state_heaps.h"
#include "support/ask.h"
#include "support/check.h"

#include <inttypes.h>

enum {
    JOBS = 3000,
    FEW_JOBS = 200,
    SMALL_GROUPS = 500,
    SPAN_S = 1000,
    ANY_GROUP = -1
};

/* What the server should know of a job, whose id is its index. Group 0 is the unnamed one. */
struct expected {
    int id;
    int group;
    int priority;
    int due_s;
    bool is_ready;
};

static int64_t unix_ms(int seconds)
{
    return (MACHINE_START_US + SECONDS(seconds)) / 1000;
}

static void set_clock(struct machine *machine, int seconds)
{
    assert_true(ask(machine, "CLOCK SET %" PRId64, unix_ms(seconds))[0] != '-');
    ask(machine, "QLEN q"); /* a queue notices a step back only when it is used */
}

static char *group_words(int group)
{
    if (group == ANY_GROUP)
        return g_strdup("");
    return group ? g_strdup_printf("GROUP g%d", group) : g_strdup("GROUP \"\"");
}

static void enqueue(struct machine *machine, struct expected job)
{
    g_autofree char *group = group_words(job.group);

    assert_true(ask(machine, "ENQUEUE q x ID %d AT %" PRId64 " PRIORITY %d %s", job.id,
                    unix_ms(job.due_s), job.priority, group)[0] == '$');
}

static int compare_expected(const void *left, const void *right)
{
    const struct expected *a = left;
    const struct expected *b = right;

    if (a->is_ready != b->is_ready)
        return b->is_ready - a->is_ready;
    if (a->is_ready && a->priority != b->priority)
        return b->priority - a->priority;
    return a->due_s != b->due_s ? a->due_s - b->due_s : a->id - b->id;
}

static void assert_peek_gives(struct machine *machine, const GArray *jobs, int group)
{
    static const char label[] = "\r\n$2\r\nid\r\n";
    g_autofree char *words = group_words(group);
    const char *rest = ask(machine, "PEEK q %s COUNT %d", words, JOBS);

    for (size_t i = 0; i < jobs->len; i++) {
        const struct expected *job = &g_array_index(jobs, struct expected, i);

        if (group != ANY_GROUP && job->group != group)
            continue;
        require((rest = strstr(rest, label)));
        rest = strchr(rest + strlen(label), '\n');
        assert_int_equal(g_ascii_strtoll(rest + 1, NULL, 10), job->id);
    }
    assert_null(strstr(rest, label));
}

static void assert_in_order_at(struct machine *machine, GArray *jobs, int now_s)
{
    int ready = 0;

    set_clock(machine, now_s);
    for (size_t i = 0; i < jobs->len; i++) {
        struct expected *job = &g_array_index(jobs, struct expected, i);

        ready += job->is_ready = job->due_s <= now_s;
    }
    g_array_sort(jobs, compare_expected);
    assert_int_equal(queue_count(queue_find(store_core(machine->store), bytes_of("q")), JOB_READY),
                     ready);
    for (int group = ANY_GROUP; group < 10; group++)
        assert_peek_gives(machine, jobs, group);
}

/* Half of the jobs are in a few large groups, and the clock goes both ways. */
static void jobs_keep_their_order_and_state_as_the_clock_is_set(void **state)
{
    struct machine *machine = *state;
    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(struct expected));
    struct random random = {1};

    for (int id = 0; id < JOBS; id++) {
        struct expected job = {.id = id};

        job.group = (int)random_below(&random, id % 2 ? SMALL_GROUPS : 4);
        job.priority = (int)random_below(&random, 3);
        job.due_s = 1 + (int)random_below(&random, SPAN_S);
        enqueue(machine, job);
        g_array_append_val(jobs, job);
    }
    for (int round = 0; round < 10; round++) {
        assert_in_order_at(machine, jobs, SPAN_S);
        assert_in_order_at(machine, jobs, (int)random_below(&random, SPAN_S));
        for (int i = 0; i < JOBS / 20; i++) {
            guint index = (guint)random_below(&random, jobs->len);
            const struct expected *job = &g_array_index(jobs, struct expected, index);

            assert_contains(ask(machine, "CANCEL q %d", job->id),
                            job->is_ready ? "ready" : "delayed");
            g_array_remove_index_fast(jobs, index);
        }
        if (round % 3 == 2)
            restart(machine);
    }
    ask(machine, "QDEL q");
    require(machine_settle(machine));
    assert_true(machine_counts_only_queues(machine));
}

static int64_t steps_of(const struct machine *machine)
{
    return (int64_t)store_core(machine->store)->steps;
}

/* The large group stays ready, and as the last in the heap it fills the place of each that goes. */
static void a_clock_that_is_set_back_looks_at_a_large_group_once(void **state)
{
    struct machine *machine = *state;

    for (int id = 0; id < SMALL_GROUPS; id++)
        enqueue(machine, (struct expected){id, .group = 2 + id, .priority = 1, .due_s = -10});
    for (int id = SMALL_GROUPS; id < JOBS; id++)
        enqueue(machine, (struct expected){id, .group = 1, .due_s = -SPAN_S});

    int64_t before = steps_of(machine);

    set_clock(machine, -20);
    assert_int_equal(store_core(machine->store)->jobs[JOB_DELAYED], SMALL_GROUPS);
    assert_in_range(steps_of(machine) - before, JOBS, 2 * JOBS);
}

/* Half of the jobs are in groups, if there are any. The search is then left to the test. */
static struct queue *fill_and_set_back(struct machine *machine, int groups)
{
    ask(machine, "QDEL q");
    set_clock(machine, 0);
    for (int id = 0; id < FEW_JOBS; id++)
        enqueue(machine, (struct expected){id, .group = groups && id % 2 ? 1 + id % groups : 0,
                                           .priority = id % 7, .due_s = id + 1 - FEW_JOBS});

    struct queue *queue = queue_find(store_core(machine->store), bytes_of("q"));

    queue->core->now.wall.us -= SECONDS(FEW_JOBS / 4);
    return queue;
}

static void finish_rescan(struct queue *queue)
{
    while (rescan_step(queue, WALL))
        continue;
}

/* As a payload that cannot be read does, which is no step of the queue's. */
static void a_rescan_misses_no_job_when_another_is_filed_anew(void **state)
{
    struct random random = {3};

    for (int round = 0; round < 200; round++) {
        struct queue *queue = fill_and_set_back(*state, round % 2 ? 5 : 0);
        g_autofree char *id = g_strdup_printf("%d", (int)random_below(&random, FEW_JOBS));

        for (uint64_t steps = 1 + random_below(&random, round % 3 ? FEW_JOBS : 2); steps > 0;
             steps--)
            rescan_step(queue, WALL);
        state_heaps_update(queue_find_job(queue, bytes_of(id)));
        finish_rescan(queue);
        assert_int_equal(queue_count(queue, JOB_DELAYED), FEW_JOBS / 4);
    }
}

static void a_rescan_starts_again_when_the_clock_goes_further_back(void **state)
{
    for (int steps = 0; steps < FEW_JOBS; steps += 10) {
        struct queue *queue = fill_and_set_back(*state, 5);

        for (int i = 0; i < steps; i++)
            rescan_step(queue, WALL);
        queue->core->now.wall.us -= SECONDS(FEW_JOBS / 4);
        finish_rescan(queue);
        assert_int_equal(queue_count(queue, JOB_DELAYED), FEW_JOBS / 2);
    }
}

static void a_rare_state_of_a_very_large_group_is_listed_in_one_page(void **state)
{
    struct machine *machine = *state;

    for (int i = 0; i < 70000; i++)
        ask(machine, "ENQUEUE q x GROUP g DELAY %d", i % 10000 ? 1000 : 0);
    require(
        g_str_has_prefix(ask(machine, "JOBS q GROUP g STATE ready"), "*2\r\n$1\r\n0\r\n*7\r\n"));
}

static void a_purge_of_one_state_leaves_the_rest_of_a_group_unvisited(void **state)
{
    struct machine *machine = *state;

    for (int id = 0; id < JOBS; id++)
        enqueue(machine, (struct expected){id, .group = 1, .due_s = id % 300 ? SPAN_S : 0});

    int64_t before = steps_of(machine);

    assert_string_equal(ask(machine, "PURGE q ready GROUP g1"), ":10\r\n");
    assert_string_equal(ask(machine, "QLEN q"), ":2990\r\n");
    assert_in_range(steps_of(machine) - before, 0, 20);
}

static void a_restart_gives_time_to_every_lease_of_a_group(void **state)
{
    struct machine *machine = *state;

    for (int i = 0; i < 10; i++)
        ask(machine, "ENQUEUE q x GROUP g LEASE 10s");
    ask(machine, "TAKE q COUNT 10");
    ask(machine, "CLOCK ADVANCE 9s");
    restart(machine);
    ask(machine, "CLOCK ADVANCE 9s");
    assert_string_equal(ask(machine, "QLEN q"), ":0\r\n");
    ask(machine, "CLOCK ADVANCE 1s");
    assert_string_equal(ask(machine, "QLEN q"), ":10\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(jobs_keep_their_order_and_state_as_the_clock_is_set),
        machine_test(a_clock_that_is_set_back_looks_at_a_large_group_once),
        machine_test(a_rescan_misses_no_job_when_another_is_filed_anew),
        machine_test(a_rescan_starts_again_when_the_clock_goes_further_back),
        machine_test(a_rare_state_of_a_very_large_group_is_listed_in_one_page),
        machine_test(a_purge_of_one_state_leaves_the_rest_of_a_group_unvisited),
        machine_test(a_restart_gives_time_to_every_lease_of_a_group),
    };

    return RUN_TESTS(tests);
}
