/*
 * Power cuts, crashes and failing calls, in simulation. After each, the store must come back
 * exactly as it was at some batch, and no earlier than the last that was confirmed.
 *
 *   SIM_CUTS=100000 build/tests/sim/power_test    a long run
 *   SIM_SEED=1234 build/tests/sim/power_test      starts from the seed that a failure printed
 *   build/tests/sim/power_test 'leaving_out_*'    runs all but the tests of that name
 *   build/tests/sim/power_test --only 'any_*'     runs those alone
 */
#include "log/reader.h"
#include "support/check.h"
#include "support/model/model.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LIVES = 12,
    QUICK_CUTS = 3000,
    QUICK_CUTS_OF_TREES = 1000
};

struct snapshot {
    struct model model;
    uint64_t fingerprint;
    bool has_fingerprint;
};

struct world {
    struct machine machine;
    struct model model;
    GArray *snapshots;  /* by batch number */
    uint64_t confirmed; /* the newest batch whose replies could have been sent */
    uint64_t durable;   /* the newest that a power cut must not take */
    struct failure failure;
    struct failure contradiction; /* found while a batch was sealed */
    bool contradicted;
    int64_t cuts;
    int64_t passes;
    int64_t cuts_with_trees;
    int64_t reads; /* of cold payloads */
    bool limits_payloads;
};

static uint64_t pick(struct world *world, uint64_t limit)
{
    return random_below(&world->machine.random, limit);
}

static void take_snapshot(void *context, uint64_t batch)
{
    struct world *world = context;

    if (!world->contradicted)
        world->contradicted = !model_hear(&world->model, &world->machine, &world->contradiction);

    struct snapshot snapshot = {.model = world->model,
                                .has_fingerprint =
                                    store_core(world->machine.store)->sweeps.length == 0};

    snapshot.fingerprint = snapshot.has_fingerprint ? machine_fingerprint(&world->machine) : 0;
    g_array_set_size(world->snapshots, (unsigned)batch);
    g_array_append_val(world->snapshots, snapshot);
}

static void world_init(struct world *world, uint64_t seed)
{
    *world = (struct world){.snapshots = g_array_new(false, true, sizeof(struct snapshot))};
    machine_init(&world->machine, seed, INT64_C(2048) << seed % 3);
    world->machine.on_seal = take_snapshot;
    world->machine.context = world;
    g_array_set_size(world->snapshots, 1);
}

static void world_fini(struct world *world)
{
    machine_fini(&world->machine);
    g_array_unref(world->snapshots);
}

static bool has_met_fault(const struct fake_disk *disk)
{
    return disk->fault != FAULT_NONE && disk->calls >= disk->fault_at;
}

static bool check_recovery(struct world *world)
{
    const struct core *core = store_core(world->machine.store);

    if (core->batch < world->confirmed || core->batch >= world->snapshots->len)
        return fail(&world->failure,
                    "the log ends at batch %" PRIu64 ", but %" PRIu64 " was confirmed", core->batch,
                    world->confirmed);

    const struct snapshot *snapshot =
        &g_array_index(world->snapshots, struct snapshot, core->batch);

    world->model = snapshot->model;
    return model_recover(&world->model, core, &world->failure) &&
           (!snapshot->has_fingerprint ||
            snapshot->fingerprint == machine_fingerprint(&world->machine) ||
            fail(&world->failure, "the state is not that of batch %" PRIu64, core->batch));
}

/* Damage to the last batch before a pause must not be able to pass for a torn tail. */
static bool check_vouched(struct world *world)
{
    struct reader *reader = reader_new(&world->machine.disk->disk);
    const struct log_survey *survey = reader_survey(reader);
    struct log_batch batch;
    uint64_t last_end = 0;

    while (reader_next(reader, &batch, &world->failure) == LOG_BATCH)
        last_end = position_of(&survey->last, survey->end_offset);

    bool vouched = survey->vouched >= last_end;

    reader_free(reader);
    return vouched || fail(&world->failure, "nothing vouches for the last batch");
}

static void note_commits(struct world *world)
{
    world->confirmed = MAX(world->confirmed, store_committed(world->machine.store));
    if (world->machine.settings.appendfsync == LOG_SYNC_ALWAYS)
        world->durable = world->confirmed;
}

static bool check_seals(struct world *world)
{
    return !world->contradicted || fail(&world->failure, "%s", world->contradiction.text);
}

static bool serve(struct world *world, uint64_t actions)
{
    struct machine *machine = &world->machine;

    for (; actions > 0 && !machine->failed; actions--) {
        uint64_t choice = pick(world, 22);
        bool good = choice >= 10 || model_act(&world->model, machine, &world->failure);

        if (world->contradicted || !good)
            return check_seals(world) && good;
        if (choice >= 10 && choice < 14)
            machine_turn(machine);
        if (choice >= 10 && choice % 2)
            machine_transfer(machine);
        if (choice >= 14)
            machine_step(machine, choice < 17   ? FILE_LOG_COMMIT
                                  : choice < 19 ? FILE_LOG_CHORE
                                  : choice < 21 ? FILE_LOG_SYNC
                                                : FILE_LOG_IDLE);
        note_commits(world);
    }
    world->passes += (int64_t)store_stats(machine->store).compactions;
    world->reads += store_spill(machine->store)->payloads.reads;
    return check_seals(world);
}

/* A short write is to be carried on from, and an error that is over must leave no trace. */
static bool has_excuse(const struct fake_disk *disk, uint64_t calls_before)
{
    return has_met_fault(disk) && disk->fault != FAULT_SHORT_WRITE &&
           (disk->fault == FAULT_CRASH || disk->fault_at > calls_before);
}

/* From start-up until the actions are done or the log fails. Only a fault excuses a failure. */
static bool live(struct world *world, uint64_t actions)
{
    struct machine *machine = &world->machine;
    uint64_t calls_before = machine->disk->calls;

    if (machine_load(machine) && !check_recovery(world))
        return false;
    if (!machine->failed && machine_start(machine)) {
        world->durable = world->confirmed = store_committed(machine->store);
        model_restart(&world->model, model_time_of(store_core(machine->store)->now));
        if (!serve(world, actions))
            return false;
    }
    return !machine->failed || has_excuse(machine->disk, calls_before) ||
           fail(&world->failure, "%s", machine->failure.text);
}

static void end_life(struct world *world, bool cut_power)
{
    world->cuts_with_trees += cut_power && store_core(world->machine.store)->families.count > 0;
    machine_stop(&world->machine, false);
    world->machine.settings.test_clock_us += SECONDS(pick(world, 5));
    if (!cut_power)
        return;
    fake_disk_cut_power(world->machine.disk, &world->machine.random);
    world->confirmed = world->durable;
    world->cuts++;
}

/* What the log does when idle can start a pass of compaction, which writes again. */
static bool come_to_rest(struct machine *machine)
{
    uint64_t committed;

    do {
        if (machine->failed || !machine_settle(machine))
            return false;
        committed = store_committed(machine->store);
        if (!machine_step(machine, FILE_LOG_IDLE) || !machine_settle(machine))
            return false;
    } while (committed != store_committed(machine->store));
    return true;
}

/* Lets the log come to rest before the cut, if it still works. */
static bool rest_and_cut(struct world *world)
{
    struct machine *machine = &world->machine;
    bool rested = come_to_rest(machine) && store_log_status(machine->store)->room_bytes > 0;

    if (rested)
        world->durable = world->confirmed = store_committed(machine->store);
    end_life(world, true);
    machine->disk->fault = FAULT_NONE;
    return check_seals(world) && (!rested || check_vouched(world));
}

static bool run_lives(struct world *world)
{
    struct machine *machine = &world->machine;
    struct fake_disk *disk = machine->disk;

    disk->capacity_bytes = pick(world, 5) ? 0 : 14 * (uint64_t)machine->settings.segment_bytes;
    for (int life = 0; life < LIVES; life++) {
        machine->settings.appendfsync = pick(world, 4) ? LOG_SYNC_ALWAYS : (int)pick(world, 3);
        if (world->limits_payloads)
            machine->settings.payload_memory_bytes =
                pick(world, 4) ? 1 : 1 + (int)pick(world, 4000);
        disk->fault = pick(world, 4) ? FAULT_CRASH : (enum fault)pick(world, FAULT_CRASH);
        disk->fault_at = disk->calls + 1 + pick(world, life == 0 && pick(world, 2) ? 16 : 300);
        if (!live(world, pick(world, 6) ? pick(world, 500) : 0))
            return false;
        if (pick(world, 8))
            end_life(world, pick(world, 4) > 0);
        else if (!rest_and_cut(world))
            return false;
    }
    disk->fault = FAULT_NONE;

    /* However full the disk has become, removing the jobs must make room for new ones. */
    return live(world, pick(world, 300)) && model_clear(machine, &world->failure);
}

static int64_t from_environment(const char *name, int64_t otherwise)
{
    return g_getenv(name) ? g_ascii_strtoll(g_getenv(name), NULL, 10) : otherwise;
}

static void cut_power_often(bool grows_trees, bool limits_payloads, int64_t usual_cuts)
{
    int64_t reads = 0;
    int64_t cuts = 0;
    int64_t passes = 0;
    int64_t cuts_with_trees = 0;

    for (int64_t seed = from_environment("SIM_SEED", 1);
         cuts < from_environment("SIM_CUTS", usual_cuts); seed++) {
        struct world world;

        world_init(&world, (uint64_t)seed);
        g_array_index(world.snapshots, struct snapshot, 0).model.grows_trees = grows_trees;
        world.limits_payloads = limits_payloads;
        if (!run_lives(&world))
            fail_test("SIM_SEED=%" PRId64 ": %s", seed, world.failure.text);
        cuts += world.cuts;
        passes += world.passes;
        cuts_with_trees += world.cuts_with_trees;
        reads += world.reads;
        world_fini(&world);
    }
    printf("# note: %" PRId64 " power cuts, among %" PRId64 " passes of compaction\n", cuts,
           passes);
    assert_true(passes > cuts / 10);
    assert_true(!grows_trees || cuts_with_trees > cuts / 3);
    assert_true(limits_payloads ? reads > cuts : reads == 0);
}

static void nothing_confirmed_is_lost_and_nothing_acknowledged_returns(void **state)
{
    (void)state;
    cut_power_often(false, false, QUICK_CUTS);
}

static void no_parent_runs_early_or_twice_or_waits_in_silence(void **state)
{
    (void)state;
    cut_power_often(true, false, QUICK_CUTS_OF_TREES);
}

static void cold_payloads_change_none_of_that(void **state)
{
    (void)state;
    cut_power_often(false, true, QUICK_CUTS / 2);
    cut_power_often(true, true, QUICK_CUTS_OF_TREES / 4);
}

static bool survives(uint64_t seed, enum sync_kind lying_sync)
{
    struct world world;

    world_init(&world, seed);
    world.machine.disk->lying_sync = lying_sync;

    bool good = run_lives(&world);

    world_fini(&world);
    return good;
}

static void leaving_out_any_one_sync_is_found(void **state)
{
    (void)state;
    for (enum sync_kind kind = SYNC_BATCH; kind < SYNC_KINDS; kind++) {
        uint64_t seed = 1;

        while (survives(seed, kind)) {
            if (++seed > 3000)
                fail_test("nothing was lost without the syncs of kind %d", kind);
        }
        if (!survives(seed, SYNC_OTHER))
            fail_test("SIM_SEED=%" PRIu64 " fails with every sync in place", seed);
    }
}

/* Three lives, so that the fault can come in a first start, in service and in recovery. */
static bool run_with_fault(enum fault fault, uint64_t call)
{
    struct world world;

    world_init(&world, 15); /* a seed whose run has no ballast, which would multiply the calls */
    world.machine.disk->fault = fault;
    world.machine.disk->fault_at = call;

    bool good = true;

    for (int life = 0; life < 3 && good; life++) {
        good = live(&world, 250);
        end_life(&world, !world.machine.failed);
    }

    bool met = has_met_fault(world.machine.disk);

    /* The calls of compaction must be among those that fail. */
    require(met || !good || world.passes > 0);

    world.machine.disk->fault = FAULT_NONE;

    /* Only a power cut shows whether the recovery from a fault in the last life was durable. */
    for (int life = 0; life < 2 && good; life++) {
        good = live(&world, 0);
        end_life(&world, true);
    }
    if (!good)
        fail_test("fault %d at call %" PRIu64 ": %s", fault, call, world.failure.text);
    world_fini(&world);
    return met;
}

static void any_one_call_may_fail(void **state)
{
    (void)state;
    for (enum fault fault = FAULT_EIO; fault <= FAULT_CRASH; fault++) {
        uint64_t call = 1;

        while (run_with_fault(fault, call))
            call++;
        assert_true(call > 200);
    }
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_confirmed_is_lost_and_nothing_acknowledged_returns),
        cmocka_unit_test(no_parent_runs_early_or_twice_or_waits_in_silence),
        cmocka_unit_test(cold_payloads_change_none_of_that),
        cmocka_unit_test(leaving_out_any_one_sync_is_found),
        cmocka_unit_test(any_one_call_may_fail),
    };

    if (count > 2 && strcmp(arguments[1], "--only") == 0)
        cmocka_set_test_filter(arguments[2]);
    else if (count > 1)
        cmocka_set_skip_filter(arguments[1]);
    return RUN_TESTS(tests);
}
