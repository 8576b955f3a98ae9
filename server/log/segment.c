#include "log/segment.h"

#include <inttypes.h>

static int compare_numbers(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;

    return (first > second) - (first < second);
}

GArray *segment_list(struct disk *disk, const char *prefix, struct failure *failure)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    if (!disk_check(disk, disk->methods->list(disk, names), "list", "", failure))
        return NULL;
    if (g_ptr_array_find_with_equal_func(names, UNFINISHED_NAME, g_str_equal, NULL)) {
        fail(failure, "%s is an unfinished copy, and may lack any of the jobs", disk->path);
        return NULL;
    }

    GArray *numbers = g_array_new(false, false, sizeof(uint64_t));

    for (size_t i = 0; i < names->len; i++) {
        uint64_t number = file_name_number(prefix, names->pdata[i]);

        if (number)
            g_array_append_val(numbers, number);
    }
    g_array_sort(numbers, compare_numbers);
    return numbers;
}

static int read_file(struct disk *disk, const char *name, struct buffer *bytes, uint64_t *size)
{
    int file;
    int error = disk->methods->open(disk, name, false, &file);

    if (error)
        return error;
    error = disk->methods->size(disk, file, size);
    if (!error) {
        size_t wanted = MIN(*size, SEGMENT_MAX_BYTES);

        error = disk->methods->read(disk, file, 0, buffer_reserve(bytes, wanted), wanted);
        bytes->size = error ? 0 : wanted;
    }
    disk->methods->close(disk, file);
    return error;
}

enum segment_load segment_load(struct segment *segment, struct disk *disk, uint64_t number,
                               struct failure *failure)
{
    struct file_name name = file_name_of(SEGMENT_PREFIX, number);
    uint64_t size = 0;

    segment->bytes.size = 0;
    if (!disk_check(disk, read_file(disk, name.text, &segment->bytes, &size), "read", name.text,
                    failure))
        return SEGMENT_UNREADABLE;

    enum header_state state =
        segment_header_decode(buffer_bytes(&segment->bytes), &segment->header);

    if (state == HEADER_NEWER) {
        fail(failure, "%s/%s is in a newer format than %d; use the delayq-server that wrote it",
             disk->path, name.text, LOG_FORMAT_VERSION);
        return SEGMENT_NEWER;
    }
    if (state == HEADER_BAD || segment->header.number != number) {
        fail(failure, "%s/%s is damaged at offset 0: %s", disk->path, name.text,
             state == HEADER_BAD ? "its header is bad" : "its header has another number");
        return SEGMENT_DAMAGED;
    }
    if (size == segment->header.size)
        return SEGMENT_LOADED;
    fail(failure, "%s/%s is damaged at offset %" PRIu64 ": it should be %" PRIu64 " bytes long",
         disk->path, name.text, MIN(size, segment->header.size), segment->header.size);
    return SEGMENT_WRONG_SIZE;
}

enum frame_state segment_find_frame(const struct segment *segment, uint64_t *offset,
                                    struct frame *frame)
{
    for (; *offset < segment->bytes.size; *offset += FRAME_ALIGNMENT) {
        enum frame_state state =
            frame_decode(buffer_bytes(&segment->bytes), &segment->header, *offset, frame);

        if (state != FRAME_BAD_HEADER)
            return state;
    }
    return FRAME_BAD_HEADER;
}

bool segment_refuse_frame(const struct disk *disk, uint64_t number, uint64_t offset,
                          struct failure *failure)
{
    return fail(failure,
                "%s/%s has a frame from a newer version of delayq at offset %" PRIu64
                "; use the delayq-server that wrote it",
                disk->path, file_name_of(SEGMENT_PREFIX, number).text, offset);
}
