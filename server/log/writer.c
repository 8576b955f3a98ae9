#include "log/writer.h"

#include "base/codec.h"

static bool check(const struct writer *writer, int error, const char *verb, struct failure *failure)
{
    return error == 0 ||
           disk_check(writer->disk, error, verb,
                      file_name_of(SEGMENT_PREFIX, writer->segment.number).text, failure);
}

uint64_t writer_room_bytes(const struct writer *writer)
{
    uint64_t taken = writer->offset + FRAME_HEADER_BYTES + SEGMENT_END_BYTES;

    return taken < writer->segment.size ? writer->segment.size - taken : 0;
}

/* Zeroes follow each frame, so that a clean end looks clean in a reused file too. */
static bool write_frame(struct writer *writer, enum frame_kind kind, struct bytes body,
                        struct failure *failure)
{
    static char zeroes[FRAME_ALIGNMENT + FRAME_HEADER_BYTES];
    struct frame frame = {kind, writer->last_batch + (kind <= FRAME_LAST), writer->synced, body};
    size_t size = frame_bytes(body.size);
    char header[FRAME_HEADER_BYTES];
    struct iovec parts[] = {
        {header, sizeof header}, {(char *)body.data, body.size}, {zeroes, size - body.size}};

    frame_encode_header(header, &writer->segment, writer->offset, &frame);

    int error =
        disk_write_all(writer->disk, writer->file, writer->offset, parts, G_N_ELEMENTS(parts));

    writer->offset += size;
    return check(writer, error, "write", failure);
}

static bool write_number(struct writer *writer, enum frame_kind kind, uint64_t number,
                         struct failure *failure)
{
    char body[FRAME_NUMBER_BYTES];

    store_u64(body, number);
    return write_frame(writer, kind, (struct bytes){body, sizeof body}, failure);
}

bool writer_is_synced(const struct writer *writer)
{
    return writer->synced == position_of(&writer->segment, writer->offset);
}

struct writer_sync writer_begin_sync(const struct writer *writer)
{
    return (struct writer_sync){writer->disk, writer->file, writer->segment.number,
                                position_of(&writer->segment, writer->offset)};
}

bool writer_run_sync(struct writer_sync sync, struct failure *failure)
{
    int error = sync.disk->methods->sync(sync.disk, sync.file);

    return error == 0 || disk_check(sync.disk, error, "sync",
                                    file_name_of(SEGMENT_PREFIX, sync.segment).text, failure);
}

void writer_end_sync(struct writer *writer, struct writer_sync sync)
{
    g_assert(sync.segment == writer->segment.number);
    writer->synced = sync.position;
}

bool writer_sync(struct writer *writer, struct failure *failure)
{
    if (writer_is_synced(writer))
        return true;

    struct writer_sync sync = writer_begin_sync(writer);

    writer_end_sync(writer, sync);
    return writer_run_sync(sync, failure);
}

/* Turns a spare into an empty segment. It gets its name only once its header is on disk. */
static bool create_segment(struct writer *writer, const struct segment_header *header, int *file,
                           struct failure *failure)
{
    struct disk *disk = writer->disk;
    struct file_name name = file_name_of(SEGMENT_PREFIX, header->number);
    struct file_name spare;
    char start[SEGMENT_HEADER_BYTES + FRAME_HEADER_BYTES] = {0};
    struct iovec part = {start, sizeof start};

    if (!pool_take_spare(writer->pool, &spare, failure) ||
        !disk_check(disk, disk->methods->open(disk, spare.text, false, file), "open", spare.text,
                    failure))
        return false;
    segment_header_encode(start, header);

    int error = disk_write_all(disk, *file, 0, &part, 1);

    if (!error)
        error = disk->methods->sync(disk, *file);
    if (!error)
        error = disk->methods->rename(disk, spare.text, name.text);
    if (!error)
        error = disk->methods->sync_directory(disk);
    if (error)
        disk->methods->close(disk, *file);
    return disk_check(disk, error, "create", name.text, failure);
}

static void move_to(struct writer *writer, const struct segment_header *header, int file)
{
    writer_fini(writer);
    writer->segment = *header;
    writer->file = file;
    writer->offset = SEGMENT_HEADER_BYTES;
    writer->synced = position_of(header, SEGMENT_HEADER_BYTES);
}

/* The successor exists before the seal names it, and the seal is on disk before it is used. */
static bool roll(struct writer *writer, struct failure *failure)
{
    struct segment_header next = writer->segment;
    int file;

    next.number++;
    next.format = writer->format;
    next.salt = random_next(&writer->random);
    if (!create_segment(writer, &next, &file, failure))
        return false;

    bool sealed =
        write_number(writer, FRAME_SEAL, next.number, failure) && writer_sync(writer, failure);

    move_to(writer, &next, file);
    pool_add_sealed(writer->pool, writer->newest_batch);
    return sealed;
}

bool writer_raise_format(struct writer *writer, unsigned format, struct failure *failure)
{
    writer->format = MAX(writer->format, format);
    return writer->segment.format >= format || roll(writer, failure);
}

static bool make_room(struct writer *writer, struct failure *failure)
{
    return writer_room_bytes(writer) > 0 || roll(writer, failure);
}

bool writer_upgrade(struct writer *writer, struct failure *failure)
{
    struct failure no_space;

    if (writer->segment.format >= writer->format || !pool_add_spare(writer->pool, &no_space))
        return true;
    return roll(writer, failure);
}

bool writer_append(struct writer *writer, struct bytes batch, struct failure *failure)
{
    for (bool first = true; batch.size > 0; first = false) {
        if (!make_room(writer, failure))
            return false;

        struct bytes part = {batch.data, MIN(batch.size, writer_room_bytes(writer))};
        bool last = part.size == batch.size;
        enum frame_kind kind =
            first ? (last ? FRAME_WHOLE : FRAME_FIRST) : (last ? FRAME_LAST : FRAME_MIDDLE);

        if (!write_frame(writer, kind, part, failure))
            return false;
        writer->newest_batch = writer->last_batch + 1;
        batch = bytes_after(batch, part.size);
    }
    writer->last_batch++;
    writer->vouched = false;
    return true;
}

bool writer_mark(struct writer *writer, struct failure *failure)
{
    struct failure no_space;

    if (writer->vouched ||
        (writer_room_bytes(writer) == 0 && !pool_ensure_spare(writer->pool, &no_space)))
        return true;
    writer->vouched = true;
    return make_room(writer, failure) && write_frame(writer, FRAME_MARK, bytes_of(""), failure);
}

bool writer_vouch(struct writer *writer, struct failure *failure)
{
    return writer_sync(writer, failure) && writer_mark(writer, failure) &&
           writer_sync(writer, failure);
}

bool writer_trim(struct writer *writer, uint64_t needed_segment, struct failure *failure)
{
    return make_room(writer, failure) && write_number(writer, FRAME_TRIM, needed_segment, failure);
}

/* After a failed sync the page cache can show bytes that the disk never got, and calls them clean.
 */
static int write_again(struct disk *disk, int file, uint64_t from, uint64_t to)
{
    if (from >= to)
        return 0;

    g_autofree char *bytes = g_malloc(to - from);
    struct iovec part = {bytes, to - from};
    int error = disk->methods->read(disk, file, from, bytes, to - from);

    return error ? error : disk_write_all(disk, file, from, &part, 1);
}

/* Opens a segment as the current one, and makes its part of the unvouched tail durable. */
static bool recover_segment(struct writer *writer, const struct log_survey *survey, uint64_t number,
                            struct failure *failure)
{
    struct disk *disk = writer->disk;
    struct segment_header header = survey->last;
    bool is_last = number == survey->last.number;
    int file = -1;

    header.number = number;

    uint64_t from =
        MAX(survey->vouched, position_of(&header, SEGMENT_HEADER_BYTES)) - position_of(&header, 0);
    int error = disk->methods->open(disk, file_name_of(SEGMENT_PREFIX, number).text, false, &file);

    move_to(writer, &header, error ? -1 : file);
    if (!error)
        error = write_again(disk, file, from, is_last ? survey->end_offset : header.size);
    if (!error && is_last)
        error = disk_write_zeroes(disk, file, survey->end_offset, survey->torn_bytes);
    if (!error)
        error = disk->methods->sync(disk, file);
    return check(writer, error, "recover", failure);
}

static bool recover(struct writer *writer, const struct log_survey *survey, struct failure *failure)
{
    struct disk *disk = writer->disk;
    uint64_t unvouched = MAX(survey->vouched / survey->last.size, survey->first_segment);

    for (uint64_t number = MIN(unvouched, survey->last.number); number <= survey->last.number;
         number++) {
        if (!recover_segment(writer, survey, number, failure))
            return false;
    }
    writer->offset = survey->end_offset;
    writer->synced = position_of(&survey->last, survey->end_offset);
    writer->last_batch = survey->last_batch;
    writer->newest_batch = survey->last_batch + 1;
    if (survey->empty_successor && !pool_recycle(writer->pool, survey->last.number + 1, failure))
        return false;
    return disk_check(disk, disk->methods->sync_directory(disk), "sync", "", failure);
}

bool writer_init(struct writer *writer, struct disk *disk, struct segment_pool *pool,
                 const struct log_survey *survey, uint64_t segment_bytes, unsigned format,
                 uint64_t seed, struct failure *failure)
{
    *writer = (struct writer){.disk = disk,
                              .pool = pool,
                              .random = {seed},
                              .format = format,
                              .file = -1,
                              .vouched = survey->last_batch == 0};
    if (survey->last.number)
        return recover(writer, survey, failure);

    struct segment_header first = {.store_id = random_next(&writer->random),
                                   .number = 1,
                                   .size = segment_bytes,
                                   .format = format};
    int file;

    first.salt = random_next(&writer->random);
    if (!create_segment(writer, &first, &file, failure))
        return false;
    move_to(writer, &first, file);
    return true;
}

void writer_fini(struct writer *writer)
{
    if (writer->file >= 0)
        writer->disk->methods->close(writer->disk, writer->file);
    writer->file = -1;
}
