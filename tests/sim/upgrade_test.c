/* The upgrade of a directory that an earlier release wrote, under power cuts and on a full disk. */
#include "log/segment.h"
#include "support/check.h"
#include "support/machine.h"

#define FIXTURE "tests/data/format-1-full"

enum {
    SEGMENT_BYTES = 64 * 1024,
    SEEDS = 8
};

static void copy_file(struct disk *disk, const char *name)
{
    g_autofree char *path = g_build_filename(FIXTURE, name, NULL);
    g_autofree char *bytes = NULL;
    size_t size;
    int file;

    require(g_file_get_contents(path, &bytes, &size, NULL));
    require(disk->methods->open(disk, name, true, &file) == 0 &&
            disk->methods->allocate(disk, file, size) == 0 &&
            disk_write_all(disk, file, 0, &(struct iovec){bytes, size}, 1) == 0 &&
            disk->methods->sync(disk, file) == 0 && disk->methods->sync_directory(disk) == 0);
}

/* Leaves the machine loaded and not started. */
static void load_fixture(struct machine *machine, uint64_t seed)
{
    g_autoptr(GDir) listing = g_dir_open(FIXTURE, 0, NULL);

    machine_init(machine, seed, SEGMENT_BYTES);
    machine->settings.test_clock_us += SECONDS(600);
    for (const char *name; (name = g_dir_read_name(listing));)
        copy_file(&machine->disk->disk, name);
    require(machine_load(machine));
}

static unsigned writable_format(const struct machine *machine)
{
    return store_log_status(machine->store)->format;
}

static unsigned oldest_format(const struct machine *machine)
{
    for (uint64_t number = 1;; number++) {
        const GByteArray *file =
            fake_disk_file(machine->disk, file_name_of(SEGMENT_PREFIX, number).text);
        struct segment_header header;

        if (file && segment_header_decode((struct bytes){(const char *)file->data, file->len},
                                          &header) == HEADER_GOOD)
            return header.format;
    }
}

/* Writes garbage until compaction has dropped the last old segment. False if the log fails. */
static bool finish_upgrade(struct machine *machine)
{
    g_autofree char *line = g_strdup_printf("ENQUEUE filler %040000d ID k REPLACE", 0);

    for (int round = 0; oldest_format(machine) == 1; round++) {
        require(round < 100);
        if (!machine_say(machine, 0, bytes_of(line)) || !machine_settle(machine))
            return false;
    }
    return true;
}

/* The stored jobs, without what the test has added. */
static uint64_t restart_and_fingerprint(struct machine *machine)
{
    require(machine_load(machine) && machine_start(machine));
    require(machine_say(machine, 0, bytes_of("CANCEL filler k")) && machine_settle(machine));
    assert_int_equal(writable_format(machine), 2);
    return machine_fingerprint(machine);
}

/* Returns whether the upgrade was over before the cut. */
static bool cut_at(uint64_t call, uint64_t seed, uint64_t expected)
{
    struct machine machine;

    load_fixture(&machine, seed);
    machine.disk->fault = FAULT_CRASH;
    machine.disk->fault_at = machine.disk->calls + call;

    bool finished = machine_start(&machine) && finish_upgrade(&machine);

    machine_stop(&machine, false);
    machine.disk->fault = FAULT_NONE;
    fake_disk_cut_power(machine.disk, &machine.random);
    assert_int_equal(restart_and_fingerprint(&machine), expected);
    machine_fini(&machine);
    return finished;
}

static uint64_t undisturbed_fingerprint(void)
{
    struct machine machine;

    load_fixture(&machine, 1);
    machine_stop(&machine, true);

    uint64_t fingerprint = restart_and_fingerprint(&machine);

    machine_fini(&machine);
    return fingerprint;
}

static void the_power_may_be_cut_at_every_call(void **state)
{
    uint64_t expected = undisturbed_fingerprint();

    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t call = 1;

        while (!cut_at(call, seed << 32 | call, expected))
            call++;
        assert_true(call > 50);
    }
}

static void a_full_disk_stays_in_format_1_until_there_is_space(void **state)
{
    struct machine machine;

    (void)state;
    load_fixture(&machine, 1);
    machine.disk->capacity_bytes = fake_disk_used_bytes(machine.disk);
    require(machine_start(&machine));
    machine_step(&machine, FILE_LOG_CHORE);
    machine_step(&machine, FILE_LOG_COMMIT);
    assert_int_equal(writable_format(&machine), 1);

    machine.disk->capacity_bytes = 0;
    require(machine_step(&machine, FILE_LOG_CHORE) && machine_step(&machine, FILE_LOG_COMMIT));
    assert_int_equal(writable_format(&machine), 2);
    machine_stop(&machine, true);
    assert_int_equal(restart_and_fingerprint(&machine), undisturbed_fingerprint());
    machine_fini(&machine);
}

static void the_upgrade_does_not_use_up_the_reserve(void **state)
{
    struct machine machine;
    int file;

    (void)state;
    load_fixture(&machine, 1);

    struct disk *disk = &machine.disk->disk;

    for (uint64_t number = 2; number < 200; number++)
        require(disk->methods->open(disk, file_name_of(SPARE_PREFIX, number).text, true, &file) ==
                    0 &&
                disk->methods->allocate(disk, file, SEGMENT_BYTES) == 0);
    machine.disk->capacity_bytes = fake_disk_used_bytes(machine.disk);
    require(machine_start(&machine) && machine_settle(&machine));
    assert_int_equal(writable_format(&machine), 1);

    /* The next segment that it needs anyway is in the new format. */
    require(finish_upgrade(&machine));
    assert_int_equal(writable_format(&machine), 2);
    machine_fini(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_power_may_be_cut_at_every_call),
        cmocka_unit_test(a_full_disk_stays_in_format_1_until_there_is_space),
        cmocka_unit_test(the_upgrade_does_not_use_up_the_reserve),
    };

    return RUN_TESTS(tests);
}
