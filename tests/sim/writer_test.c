/* The log's writer and its pool of segments, on the fake disk and without a store above them. */
#include "base/report.h"
#include "log/writer.h"
#include "support/check.h"
#include "support/fake_disk.h"

#include <errno.h>
#include <unistd.h>

struct rig {
    struct fake_disk *disk;
    struct segment_pool *pool;
    struct writer writer;
};

static void rig_init(struct rig *rig, uint64_t segment_bytes)
{
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(uint64_t));
    struct log_survey empty = {.sealed = none};
    struct failure failure;

    rig->disk = fake_disk_new();
    rig->pool = pool_new(&rig->disk->disk, &empty, segment_bytes, &failure);
    require(writer_init(&rig->writer, &rig->disk->disk, rig->pool, &empty, segment_bytes,
                        LOG_FORMAT_VERSION, 1, &failure));
}

static void rig_fini(struct rig *rig)
{
    writer_fini(&rig->writer);
    pool_free(rig->pool);
    fake_disk_free(rig->disk);
}

/* As at the end of a backup, which keeps no spares. */
static void a_batch_that_fills_its_segment_is_vouched_for(void **state)
{
    static const char body[SEGMENT_MIN_BYTES];
    struct rig rig;
    struct failure failure;
    struct log_batch batch;

    (void)state;
    rig_init(&rig, SEGMENT_MIN_BYTES);
    require(
        writer_append(&rig.writer, (struct bytes){body, writer_room_bytes(&rig.writer)}, &failure));
    rig.disk->capacity_bytes = SEGMENT_MIN_BYTES;
    require(writer_vouch(&rig.writer, &failure)); /* a full disk is no failure */
    rig.disk->capacity_bytes = 0;
    require(writer_vouch(&rig.writer, &failure));
    fake_disk_file(rig.disk, file_name_of(SEGMENT_PREFIX, 1).text)->data[500] ^= 1;

    struct reader *reader = reader_new(&rig.disk->disk);

    assert_int_equal(reader_next(reader, &batch, &failure), LOG_DAMAGED);
    reader_free(reader);
    rig_fini(&rig);
}

static _Atomic int slow_syncs;

static int sync_slowly(struct disk *disk, int file)
{
    (void)disk;
    (void)file;
    slow_syncs++;
    g_usleep(100000);
    return 0;
}

static void *do_chores(void *pool)
{
    struct failure failure;

    while (pool_do_chore(pool, &failure) == CHORE_DONE)
        continue;
    return NULL;
}

static void a_commit_does_not_wait_for_a_whole_spare_to_be_filled(void **state)
{
    struct rig rig;
    struct failure failure;
    struct file_name name;

    (void)state;
    rig_init(&rig, 8 * MIB);
    pool_want_spares(rig.pool, 1);
    assert_int_equal(pool_do_chore(rig.pool, &failure), CHORE_DONE);
    pool_want_spares(rig.pool, 0);

    struct disk_methods slow = *rig.disk->disk.methods;

    slow.sync = sync_slowly;
    rig.disk->disk.methods = &slow;

    GThread *housekeeper = g_thread_new("chores", do_chores, rig.pool);

    while (slow_syncs == 0)
        g_usleep(1000);

    int before = slow_syncs;

    require(pool_take_spare(rig.pool, &name, &failure));
    g_thread_join(housekeeper);
    assert_in_range(slow_syncs - before, 0, 1);
    rig_fini(&rig);
}

static int refuse_to_allocate(struct disk *disk, int file, uint64_t bytes)
{
    (void)disk;
    (void)file;
    (void)bytes;
    return ENOSPC;
}

static void a_start_on_a_full_disk_keeps_the_whole_spares(void **state)
{
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(uint64_t));
    struct rig rig;
    struct failure failure;

    (void)state;
    rig_init(&rig, SEGMENT_MIN_BYTES);
    pool_want_spares(rig.pool, 3);
    do_chores(rig.pool);
    g_byte_array_set_size(fake_disk_file(rig.disk, file_name_of(SPARE_PREFIX, 2).text), 100);

    struct disk_methods full = *rig.disk->disk.methods;

    full.allocate = refuse_to_allocate;
    rig.disk->disk.methods = &full;

    struct segment_pool *pool = pool_new(&rig.disk->disk, &(struct log_survey){.sealed = none},
                                         SEGMENT_MIN_BYTES, &failure);

    assert_int_equal(pool_status(pool).spares, 2);
    pool_free(pool);
    rig_fini(&rig);
}

static void a_short_reserve_and_its_recovery_are_reported(void **state)
{
    g_autofree char *path = NULL;
    g_autofree char *text = NULL;
    struct rig rig;
    struct failure failure;

    (void)state;
    close(g_file_open_tmp(NULL, &path, NULL));
    require(report_open(path, &failure));
    rig_init(&rig, SEGMENT_MIN_BYTES);
    pool_want_spares(rig.pool, 6);
    for (uint64_t files = 3; files <= 7; files++) {
        rig.disk->capacity_bytes = files * SEGMENT_MIN_BYTES;
        do_chores(rig.pool);
    }
    require(g_file_get_contents(path, &text, NULL, NULL));
    unlink(path);
    assert_contains(g_strrstr(text, "warning"), "needs 4096 more bytes");
    assert_contains(text, "whole again");
    rig_fini(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_that_fills_its_segment_is_vouched_for),
        cmocka_unit_test(a_commit_does_not_wait_for_a_whole_spare_to_be_filled),
        cmocka_unit_test(a_start_on_a_full_disk_keeps_the_whole_spares),
        cmocka_unit_test(a_short_reserve_and_its_recovery_are_reported),
    };

    return RUN_TESTS(tests);
}
