/* Each stored directory of format 1 must use all that the format has. */
#include "core/format1.h"
#include "log/reader.h"
#include "store/clock_mapping.h"
#include "support/check.h"

static void the_stored_directory_has_every_kind_of_frame(void **state)
{
    struct failure failure;
    struct disk *disk = disk_open(*state, DISK_READ, &failure);
    g_autoptr(GArray) numbers = segment_list(disk, SEGMENT_PREFIX, &failure);
    struct segment segment = {0};
    struct frame frame;
    unsigned kinds = 0;

    for (size_t i = 0; i < numbers->len; i++) {
        assert_int_equal(
            segment_load(&segment, disk, g_array_index(numbers, uint64_t, i), &failure),
            SEGMENT_LOADED);
        for (uint64_t offset = 0; segment_find_frame(&segment, &offset, &frame) == FRAME_GOOD;
             offset += frame_bytes(frame.body.size))
            kinds |= 1U << frame.kind;
    }
    assert_int_equal(kinds, (2U << FRAME_TRIM) - 2);
    buffer_fini(&segment.bytes);
    disk->methods->free(disk);
}

static void the_stored_directory_has_every_type_of_record(void **state)
{
    struct failure failure;
    struct disk *disk = disk_open(*state, DISK_READ, &failure);
    struct reader *reader = reader_new(disk);
    struct zones *zones = zones_new();
    struct log_batch batch;
    struct stamp stamp;
    unsigned types = 0;

    while (reader_next(reader, &batch, &failure) == LOG_BATCH &&
           stamp_decode(&batch.body, &stamp)) {
        for (struct decoder in = {batch.body, false}; in.rest.size > 0;) {
            struct record record;
            struct record_space space = {0};

            require(format1_decode(&in, zones, &record, &space, &failure));
            types |= 1U << record.type;
            schedule_release(space.job.schedule);
        }
    }
    assert_int_equal(types, (2U << RECORD_SWEEP) - 2);
    zones_free(zones);
    reader_free(reader);
    disk->methods->free(disk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(the_stored_directory_has_every_kind_of_frame,
                                  "tests/data/format-1"),
        cmocka_unit_test_prestate(the_stored_directory_has_every_type_of_record,
                                  "tests/data/format-1"),
        cmocka_unit_test_prestate(the_stored_directory_has_every_kind_of_frame,
                                  "tests/data/format-1-full"),
        cmocka_unit_test_prestate(the_stored_directory_has_every_type_of_record,
                                  "tests/data/format-1-full"),
    };

    return RUN_TESTS(tests);
}
