/* The tools refuse a log with something from a newer version, and do not take that for damage. */
#include "log/writer.h"
#include "store/clock_mapping.h"
#include "support/check.h"
#include "support/server.h"
#include "tools/tools.h"

/* A record with no body, of a type that is not in use and may not be skipped. */
static const char unknown_record[] = {126, 0};

static void append_batch(struct writer *writer, struct bytes records)
{
    struct buffer batch = {0};
    struct failure failure;

    buffer_append(&batch, records.data, records.size);
    stamp_encode(&batch, &(struct stamp){0});
    require(writer_append(writer, buffer_bytes(&batch), &failure));
    buffer_fini(&batch);
}

static void end_with_unknown_record(struct writer *writer)
{
    append_batch(writer, (struct bytes){unknown_record, sizeof unknown_record});
}

static void end_with_unknown_frame(struct writer *writer)
{
    struct frame frame = {FRAME_TRIM + 1, writer->last_batch, 0, bytes_of("")};
    char header[FRAME_HEADER_BYTES];

    frame_encode_header(header, &writer->segment, writer->offset, &frame);
    require(disk_write_all(writer->disk, writer->file, writer->offset,
                           &(struct iovec){header, sizeof header}, 1) == 0);
}

static void write_log(const char *path, void (*end)(struct writer *writer))
{
    g_autoptr(GArray) none = g_array_new(false, false, sizeof(uint64_t));
    struct log_survey empty = {.sealed = none};
    struct failure failure;
    struct writer writer;
    struct disk *disk = disk_open(path, DISK_COPY, &failure);
    struct segment_pool *pool = pool_new(disk, &empty, SEGMENT_MIN_BYTES, &failure);

    require(writer_init(&writer, disk, pool, &empty, SEGMENT_MIN_BYTES, LOG_FORMAT_VERSION, 1,
                        &failure));
    append_batch(&writer, bytes_of(""));
    end(&writer);
    writer_fini(&writer);
    pool_free(pool);
    disk->methods->free(disk);
}

static void expect_refusals(const struct server *server, void (*end)(struct writer *writer))
{
    g_autofree char *copy = g_build_filename(server->home, "copy", NULL);
    struct failure failure;

    write_log(server->data, end);
    assert_false(tool_check(server->data, &failure));
    assert_contains(failure.text, "newer version of delayq");
    assert_contains(failure.text, "use the delayq-server that wrote it");

    failure = (struct failure){0};
    assert_false(tool_salvage(server->data, copy, &failure));
    assert_contains(failure.text, "newer version of delayq");
    assert_false(g_file_test(copy, G_FILE_TEST_EXISTS));
}

static void an_unknown_record_is_refused(void **state)
{
    expect_refusals(*state, end_with_unknown_record);
}

static void an_unknown_frame_is_refused(void **state)
{
    expect_refusals(*state, end_with_unknown_frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(an_unknown_record_is_refused),
        server_test(an_unknown_frame_is_refused),
    };

    return RUN_TESTS(tests);
}
