/* A damaged log gives a correct start, or a refusal that names the file and changes nothing. */
#include "base/codec.h"
#include "log/reader.h"
#include "support/check.h"
#include "support/model/model.h"

#include <xxhash.h>

struct specimen {
    struct machine machine;
    uint64_t fingerprint;
    GArray *segments;
    int refusals;
};

/* A log that has been trimmed, has several segments, and was closed cleanly. */
static int set_up(void **state)
{
    struct specimen *specimen = *state = g_new0(struct specimen, 1);
    struct machine *machine = &specimen->machine;
    struct model model = {.ballast = 0};
    struct failure failure;

    machine_init(machine, 5, 2048);
    require(machine_load(machine) && machine_start(machine));

    const struct store *store = machine->store;

    while (store_stats(store).compactions < 2 || model.ballast > 0 ||
           store_log_status(store)->used_bytes <= 2 * store_log_status(store)->segment_bytes)
        require(model_act(&model, machine, &failure) && machine_settle(machine));
    specimen->fingerprint = machine_fingerprint(machine);
    machine_stop(machine, true);
    specimen->segments = segment_list(&machine->disk->disk, SEGMENT_PREFIX, &failure);
    require(specimen->segments->len >= 3);
    return 0;
}

static int tear_down(void **state)
{
    struct specimen *specimen = *state;

    machine_fini(&specimen->machine);
    g_array_unref(specimen->segments);
    g_free(specimen);
    return 0;
}

static struct file_name name_of(const struct specimen *specimen, size_t index)
{
    return file_name_of(SEGMENT_PREFIX, g_array_index(specimen->segments, uint64_t, index));
}

static void try_to_load(struct specimen *specimen, const char *damaged)
{
    struct machine *machine = &specimen->machine;
    uint64_t changes = machine->disk->changes;

    if (machine_load(machine)) {
        assert_int_equal(machine_fingerprint(machine), specimen->fingerprint);
    } else {
        assert_contains(machine->failure.text, damaged);
        specimen->refusals++;
    }
    machine_stop(machine, true);
    assert_int_equal(machine->disk->changes, changes);
}

static void any_byte_may_be_flipped(void **state)
{
    struct specimen *specimen = *state;

    for (size_t i = 0; i < specimen->segments->len; i++) {
        GByteArray *file = fake_disk_file(specimen->machine.disk, name_of(specimen, i).text);

        for (size_t at = 0; at < file->len; at++) {
            file->data[at] ^= (guint8)(1 << at % 8);
            try_to_load(specimen, name_of(specimen, i).text);
            file->data[at] ^= (guint8)(1 << at % 8);
        }
    }
    assert_true(specimen->refusals > 3000);
}

static void a_file_may_be_cut_at_any_offset(void **state)
{
    struct specimen *specimen = *state;

    for (size_t i = 0; i < specimen->segments->len; i++) {
        GByteArray *file = fake_disk_file(specimen->machine.disk, name_of(specimen, i).text);
        unsigned size = file->len;

        for (file->len = 0; file->len < size; file->len++)
            try_to_load(specimen, name_of(specimen, i).text);
    }
    assert_int_equal(specimen->refusals, 2048 * specimen->segments->len);
}

static void any_file_may_be_missing(void **state)
{
    struct specimen *specimen = *state;
    struct disk *disk = &specimen->machine.disk->disk;

    for (size_t i = 0; i < specimen->segments->len; i++) {
        disk->methods->rename(disk, name_of(specimen, i).text, "aside");
        try_to_load(specimen, name_of(specimen, i).text);
        disk->methods->rename(disk, "aside", name_of(specimen, i).text);
    }
    for (size_t i = 0; i < specimen->segments->len; i++)
        disk->methods->remove(disk, name_of(specimen, i).text);
    try_to_load(specimen, "every segment-* file is missing");
    assert_int_equal(specimen->refusals, specimen->segments->len + 1);
}

static void a_newer_format_is_refused_as_such(void **state)
{
    struct specimen *specimen = *state;
    char *header = (char *)fake_disk_file(specimen->machine.disk, name_of(specimen, 0).text)->data;

    store_u64(header + 8, LOG_FORMAT_VERSION + 1);
    store_u64(header + 48, XXH3_64bits(header, 48));
    try_to_load(specimen, "is in a newer format");
    assert_int_equal(specimen->refusals, 1);
}

/* Nothing vouches for it, so a reader that took it for a bad frame would cut it as torn. */
static void an_unknown_frame_at_the_end_is_refused_as_newer(void **state)
{
    struct specimen *specimen = *state;
    struct disk *disk = &specimen->machine.disk->disk;
    struct reader *reader = reader_new(disk);
    const struct log_survey *survey = reader_survey(reader);
    struct log_batch batch;
    struct failure failure;

    while (reader_next(reader, &batch, &failure) == LOG_BATCH)
        continue;

    GByteArray *file =
        fake_disk_file(specimen->machine.disk, name_of(specimen, specimen->segments->len - 1).text);

    for (int kind = FRAME_TRIM + 1; kind <= FRAME_KIND_MAX; kind++) {
        struct frame frame = {(enum frame_kind)kind, survey->last_batch, 0, bytes_of("")};

        frame_encode_header((char *)file->data + survey->end_offset, &survey->last,
                            survey->end_offset, &frame);
        try_to_load(specimen, "a frame from a newer version of delayq");
    }
    assert_int_equal(specimen->refusals, FRAME_KIND_MAX - FRAME_TRIM);
    reader_free(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(any_byte_may_be_flipped, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_may_be_cut_at_any_offset, set_up, tear_down),
        cmocka_unit_test_setup_teardown(any_file_may_be_missing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_newer_format_is_refused_as_such, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_unknown_frame_at_the_end_is_refused_as_newer, set_up,
                                        tear_down),
    };

    return RUN_TESTS(tests);
}
