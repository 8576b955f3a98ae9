/*
 * What salvage makes of a log with trees: one from which any batch may be missing. Counts may then
 * be wrong, but no parent may be ready early or wait in silence.
 */
#include "core/change.h"
#include "core/replay.h"
#include "core/timers.h"
#include "log/reader.h"
#include "support/ask.h"
#include "support/check.h"
#include "support/model/model.h"

enum {
    SEEDS = 12,
    ACTIONS = 300,
    SEGMENT_BYTES = 8192
};

static void come_to_rest(struct core *core)
{
    core->batch_limit = core->room_limit = SIZE_MAX / 2;
    for (int turn = 0; turn == 0 || timers_wait_us(core) == 0; turn++) {
        require(turn < 1000);
        timers_catch_up_core(core);
    }
}

/* `lost` counts the log's batches from 0. Returns NULL if it has no such batch. */
static struct store *replay_without(struct machine *machine, struct zones *zones, size_t lost)
{
    struct store *store = store_new(core_new(zones, 1, 1), NULL);
    struct reader *reader = reader_new(&machine->disk->disk);
    struct log_batch batch;
    struct failure failure;
    size_t count = 0;

    while (reader_next(reader, &batch, &failure) == LOG_BATCH)
        require(count++ == lost || store_replay(store, &batch, &failure));
    reader_free(reader);
    if (count <= lost) {
        store_free(store);
        return NULL;
    }
    store_core(store)->format = LOG_FORMAT_VERSION;
    replay_finish(store_core(store));
    come_to_rest(store_core(store));
    return store;
}

static void check_job(struct table_node *node, void *parents)
{
    const struct job *job = CONTAINER_OF(node, struct job, link);
    bool has_living_child = false;
    bool has_failed_child = false;

    for (size_t i = 0; i < (size_t)family_size(job_family(job)); i++) {
        const struct job *child = family_child(job_family(job), i);

        require(job_parent(child) == job);
        has_living_child |= !state_has_ended(child->state);
        has_failed_child |= !job_kinship(child)->optional &&
                            (child->state == JOB_DEAD || child->state == JOB_EXPIRED);
    }
    if (!state_is_waiting(job->state))
        return;
    if (has_living_child || has_failed_child) {
        assert_true(job->state == JOB_DELAYED && job_awaits_children(job));
        ++*(int64_t *)parents;
    }
    if (job_awaits_children(job) && (has_failed_child || !has_living_child))
        assert_true(job->extra->is_failing);
}

static gboolean check_queue(void *name, void *value, void *parents)
{
    const struct queue *queue = value;

    (void)name;
    for (uint64_t cursor = 0; (cursor = table_scan(&queue->jobs, cursor, check_job, parents));)
        continue;
    return false;
}

static gboolean delete_queue(void *name, void *queue, void *unused)
{
    (void)name;
    (void)unused;
    change_sweep(queue, SWEEP_DELETE, ALL_STATES, NO_BYTES);
    return false;
}

/* Stops the machine. Returns how many parents it found with children that hold them. */
static int64_t lose_each_batch(struct machine *machine)
{
    struct zones *zones = zones_new();
    struct store *store;
    int64_t parents = 0;

    machine_stop(machine, true);
    for (size_t lost = 0; (store = replay_without(machine, zones, lost)); lost++) {
        struct core *core = store_core(store);

        g_tree_foreach(core->queue_names, check_queue, &parents);
        g_tree_foreach(core->queue_names, delete_queue, NULL);
        come_to_rest(core);
        assert_int_equal(core->families.count, 0);
        assert_int_equal(core->live_bytes, 0);
        store_free(store);
    }
    zones_free(zones);
    return parents;
}

static void random_trees_may_lose_any_batch(void **state)
{
    int64_t parents = 0;

    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct machine machine;
        struct model model = {.grows_trees = true};
        struct failure failure;

        machine_init(&machine, seed, SEGMENT_BYTES);
        restart(&machine);
        for (int i = 0; i < ACTIONS; i++) {
            if (!model_act(&model, &machine, &failure))
                fail_test("seed %d: %s", (int)seed, failure.text);
            require(machine_settle(&machine));
        }
        parents += lose_each_batch(&machine);
        machine_fini(&machine);
    }
    assert_true(parents > ACTIONS);
}

/* Each line gets a batch of its own, and so does the review that follows it. */
static void lose_each_of(const char *const *lines)
{
    struct machine machine;

    machine_init(&machine, 1, SEGMENT_BYTES);
    restart(&machine);
    for (; *lines; lines++) {
        assert_int_not_equal(ask(&machine, "%s", *lines)[0], '-');
        store_flush(machine.store);
        require(machine_settle(&machine));
    }
    assert_true(lose_each_batch(&machine) > 0);
    machine_fini(&machine);
}

static void a_parent_that_lost_its_family_is_failing(void **state)
{
    (void)state;
    lose_each_of(CHOICES("ENQUEUE q x ID a", "ENQUEUE q x ID b PARENT q a"));
}

static void a_job_may_become_its_own_ancestor(void **state)
{
    (void)state;
    lose_each_of(CHOICES("ENQUEUE q x ID a", "ENQUEUE q x ID b PARENT q a", "CANCEL q a",
                         "ENQUEUE q x ID a PARENT q b"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_trees_may_lose_any_batch),
        cmocka_unit_test(a_parent_that_lost_its_family_is_failing),
        cmocka_unit_test(a_job_may_become_its_own_ancestor),
    };

    return RUN_TESTS(tests);
}
