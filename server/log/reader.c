#include "log/reader.h"

#include "base/codec.h"

#include <inttypes.h>

#define REMEDY ". Nothing was changed: restore a backup, or run 'delayq-server salvage'"

struct reader {
    struct disk *disk;
    GArray *numbers; /* of the segments; NULL before the first read */
    size_t next_index;
    struct segment segment;
    struct log_survey survey;
    uint64_t needed_segment; /* the oldest, by the latest trim */
    uint64_t newest_batch;   /* of which any part has been seen */
    struct buffer parts;     /* of the batch that is being put together */
    bool in_parts;
    char where[PATH_MAX + 64];
};

struct reader *reader_new(struct disk *disk)
{
    struct reader *reader = g_new0(struct reader, 1);

    reader->disk = disk;
    reader->needed_segment = 1;
    reader->survey.sealed = g_array_new(false, false, sizeof(uint64_t));
    return reader;
}

void reader_free(struct reader *reader)
{
    if (reader->numbers)
        g_array_unref(reader->numbers);
    g_array_unref(reader->survey.sealed);
    buffer_fini(&reader->segment.bytes);
    buffer_fini(&reader->parts);
    g_free(reader);
}

const struct log_survey *reader_survey(const struct reader *reader)
{
    return &reader->survey;
}

static bool fail_as_missing(struct reader *reader, uint64_t number, struct failure *failure)
{
    return fail(failure, "%s/%s is missing" REMEDY, reader->disk->path,
                file_name_of(SEGMENT_PREFIX, number).text);
}

static bool fail_as_damaged(struct reader *reader, const char *cause, struct failure *failure)
{
    return fail(failure, "%s/%s is damaged at offset %" PRIu64 ": %s" REMEDY, reader->disk->path,
                file_name_of(SEGMENT_PREFIX, reader->survey.last.number).text,
                reader->survey.end_offset, cause);
}

/* Loads the next segment of the directory, which must be the one after the last. */
static bool load_next(struct reader *reader, struct failure *failure)
{
    const struct segment_header *last = &reader->survey.last;
    uint64_t number = reader->next_index < reader->numbers->len
                          ? g_array_index(reader->numbers, uint64_t, reader->next_index++)
                          : 0;

    if (last->number && number != last->number + 1)
        return fail_as_missing(reader, last->number + 1, failure);

    enum segment_load result = segment_load(&reader->segment, reader->disk, number, failure);
    const struct segment_header *header = &reader->segment.header;

    if (result == SEGMENT_WRONG_SIZE || result == SEGMENT_DAMAGED)
        g_strlcat(failure->text, REMEDY, sizeof failure->text);
    if (result != SEGMENT_LOADED)
        return false;
    if (last->number && (header->store_id != last->store_id || header->size != last->size))
        return fail(failure, "%s/%s belongs to another store than the segment before it" REMEDY,
                    reader->disk->path, file_name_of(SEGMENT_PREFIX, number).text);
    reader->survey.newest_format = MAX(reader->survey.newest_format, header->format);
    return true;
}

static bool enter_next(struct reader *reader, struct failure *failure)
{
    if (!load_next(reader, failure))
        return false;
    reader->survey.last = reader->segment.header;
    reader->survey.end_offset = SEGMENT_HEADER_BYTES;
    return true;
}

/*
 * Spares are made only once there is a segment, so spares alone mean that the log is gone. The
 * first spare of all is the one that becomes the first segment.
 */
static bool check_empty(struct reader *reader, struct failure *failure)
{
    g_autoptr(GArray) spares = segment_list(reader->disk, SPARE_PREFIX, failure);

    if (spares && spares->len > 0 && g_array_index(spares, uint64_t, spares->len - 1) > 1)
        return fail(failure,
                    "every " SEGMENT_PREFIX "* file is missing from %s. Restore a backup, "
                    "or empty the directory to start afresh",
                    reader->disk->path);
    return spares != NULL;
}

static bool begin(struct reader *reader, struct failure *failure)
{
    reader->numbers = segment_list(reader->disk, SEGMENT_PREFIX, failure);
    if (!reader->numbers)
        return false;
    if (reader->numbers->len == 0)
        return check_empty(reader, failure);
    if (!enter_next(reader, failure))
        return false;
    reader->survey.first_segment = reader->survey.last.number;
    reader->survey.oldest_format = reader->survey.last.format;
    reader->survey.total_bytes = reader->numbers->len * reader->survey.last.size;
    return true;
}

/* Looks past the last good frame for one that vouches for it, and measures what is torn. */
static bool check_rest_of_segment(struct reader *reader, struct failure *failure)
{
    static const char zeroes[FRAME_HEADER_BYTES];
    struct log_survey *survey = &reader->survey;
    size_t left = MIN(survey->last.size - survey->end_offset, sizeof zeroes);
    struct frame frame;
    enum frame_state state;

    if (memcmp(reader->segment.bytes.data + survey->end_offset, zeroes, left) != 0)
        survey->torn_bytes = left;
    for (uint64_t offset = survey->end_offset;
         (state = segment_find_frame(&reader->segment, &offset, &frame)) != FRAME_BAD_HEADER;
         offset += FRAME_ALIGNMENT) {
        if (state == FRAME_NEWER)
            return segment_refuse_frame(reader->disk, survey->last.number, offset, failure);
        if (frame.synced > position_of(&survey->last, survey->end_offset))
            return fail_as_damaged(reader, "a checksum is wrong", failure);
        survey->torn_bytes =
            MAX(survey->torn_bytes, offset + frame_bytes(frame.body.size) - survey->end_offset);
    }
    return true;
}

/* A segment is named before the one before it is sealed, and written to only after. */
static bool check_later_segments(struct reader *reader, struct failure *failure)
{
    uint64_t offset = SEGMENT_HEADER_BYTES;
    struct frame frame;

    if (reader->next_index == reader->numbers->len)
        return true;
    if (!load_next(reader, failure))
        return false;
    if (reader->next_index < reader->numbers->len ||
        segment_find_frame(&reader->segment, &offset, &frame) != FRAME_BAD_HEADER)
        return fail_as_damaged(reader, "a checksum is wrong", failure);
    reader->survey.empty_successor = true;
    return true;
}

static bool check_end(struct reader *reader, struct failure *failure)
{
    if (!check_rest_of_segment(reader, failure) || !check_later_segments(reader, failure))
        return false;
    return reader->survey.first_segment <= reader->needed_segment ||
           fail_as_missing(reader, reader->survey.first_segment - 1, failure);
}

static bool is_in_sequence(const struct reader *reader, const struct frame *frame)
{
    uint64_t last = reader->survey.last_batch;

    return last == 0 || frame->batch == last + (frame->kind <= FRAME_LAST);
}

/*
 * Returns the batch that the frame completes, if any. Parts without a beginning are left from a
 * trim, and parts without an end from a crash.
 */
static struct bytes gather(struct reader *reader, const struct frame *frame)
{
    bool continues = frame->kind == FRAME_MIDDLE || frame->kind == FRAME_LAST;

    reader->newest_batch = frame->batch;
    if (!continues) {
        buffer_clear(&reader->parts, MIB);
        reader->in_parts = frame->kind == FRAME_FIRST;
        g_snprintf(reader->where, sizeof reader->where, "%s/%s at offset %" PRIu64,
                   reader->disk->path,
                   file_name_of(SEGMENT_PREFIX, reader->survey.last.number).text,
                   reader->survey.end_offset);
    }
    if (frame->kind == FRAME_WHOLE)
        return frame->body;
    if (!reader->in_parts)
        return NO_BYTES;
    buffer_append(&reader->parts, frame->body.data, frame->body.size);
    reader->in_parts = frame->kind != FRAME_LAST;
    return reader->in_parts ? NO_BYTES : buffer_bytes(&reader->parts);
}

/* Takes in a good frame. `body` gets the batch that it completes, if any. */
static bool accept_frame(struct reader *reader, const struct frame *frame, struct bytes *body,
                         struct failure *failure)
{
    struct log_survey *survey = &reader->survey;

    if (!is_in_sequence(reader, frame))
        return fail_as_damaged(reader, "a batch is out of sequence", failure);
    if (frame->kind == FRAME_SEAL && load_u64(frame->body.data) != survey->last.number + 1)
        return fail_as_damaged(reader, "the seal names the wrong segment", failure);
    if (frame->kind <= FRAME_LAST)
        *body = gather(reader, frame);
    if (frame->kind == FRAME_WHOLE || frame->kind == FRAME_LAST)
        survey->last_batch = frame->batch;
    if (frame->kind == FRAME_TRIM)
        reader->needed_segment = load_u64(frame->body.data);
    survey->vouched = MAX(survey->vouched, frame->synced);
    survey->end_offset += frame_bytes(frame->body.size);
    survey->read_bytes = survey->sealed->len * survey->last.size + survey->end_offset;
    if (frame->kind != FRAME_SEAL)
        return true;
    g_array_append_val(survey->sealed, reader->newest_batch);
    return enter_next(reader, failure);
}

static bool decode_next(const struct reader *reader, struct frame *frame)
{
    return frame_decode(buffer_bytes(&reader->segment.bytes), &reader->survey.last,
                        reader->survey.end_offset, frame) == FRAME_GOOD;
}

/*
 * If a server is writing, a frame can be read before it is there and its voucher after. By now it
 * has been written, so only a frame that is bad twice is damaged.
 */
static bool decode_again(struct reader *reader, size_t next_index, struct frame *frame)
{
    struct failure failure;

    reader->next_index = next_index;
    reader->survey.torn_bytes = 0;
    return segment_load(&reader->segment, reader->disk, reader->survey.last.number, &failure) ==
               SEGMENT_LOADED &&
           decode_next(reader, frame);
}

/* Whether a server has begun a segment since the directory was listed. The reading ends there. */
static bool has_new_segment(struct reader *reader, const struct frame *frame)
{
    struct disk *disk = reader->disk;
    int file;

    if (frame->kind != FRAME_SEAL || reader->next_index < reader->numbers->len ||
        disk->methods->open(disk, file_name_of(SEGMENT_PREFIX, reader->survey.last.number + 1).text,
                            false, &file) != 0)
        return false;
    disk->methods->close(disk, file);
    return true;
}

enum log_read reader_next(struct reader *reader, struct log_batch *batch, struct failure *failure)
{
    struct log_survey *survey = &reader->survey;
    struct bytes body = NO_BYTES;

    if (!reader->numbers && !begin(reader, failure))
        return LOG_DAMAGED;
    if (reader->numbers->len == 0)
        return LOG_END;
    while (!body.data) {
        size_t next_index = reader->next_index;
        struct frame frame;
        bool good = decode_next(reader, &frame);

        if (good ? has_new_segment(reader, &frame) : check_end(reader, failure))
            return LOG_END;
        if ((!good && !decode_again(reader, next_index, &frame)) ||
            !accept_frame(reader, &frame, &body, failure))
            return LOG_DAMAGED;
    }
    *batch = (struct log_batch){survey->last_batch, body, reader->where};
    return LOG_BATCH;
}
