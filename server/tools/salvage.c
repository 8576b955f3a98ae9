/* salvage: copies every batch that it can verify, stepping over damage, and says what is not. */
#include "base/codec.h"
#include "store/store.h"
#include "tools/log_copy.h"
#include "tools/output.h"
#include "tools/source_directory.h"
#include "tools/tools.h"

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_SEGMENT_BYTES (8 * MIB)

struct salvage {
    struct disk *disk;
    struct store *store; /* replays what is saved, so that the copy is sure to open */
    struct copy copy;
    struct segment_header usual; /* gives the store's id and segment size */
    struct segment segment;
    uint64_t number; /* in the name of that segment */
    unsigned format; /* its format, or the newest if its header is bad */
    struct buffer parts;
    bool in_parts;
    uint64_t last_saved;
    uint64_t last_known;     /* the newest batch that is known to have been whole */
    uint64_t needed_segment; /* the oldest, by the latest trim */
    bool start_damaged;      /* frames were skipped before the first batch that was saved */
    bool sealed;             /* the latest segment names a successor */
    bool torn;               /* something other than zeroes follows the latest good frame */
    bool marked;             /* a mark follows the latest batch, as after a pause or a clean stop */
    int losses;
};

__attribute__((format(printf, 2, 3))) static void note_loss(struct salvage *salvage,
                                                            const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    progress_end();
    printf("lost: %s\n", text);
    salvage->losses++;
}

static void note_gap(struct salvage *salvage, uint64_t last_lost, struct wall since,
                     const char *until)
{
    if (!salvage->last_saved || last_lost <= salvage->last_saved)
        return;
    if (last_lost == salvage->last_saved + 1)
        note_loss(salvage, "batch %" PRIu64 ", the changes between %s and %s", last_lost,
                  time_format(since).text, until);
    else
        note_loss(salvage, "batches %" PRIu64 " to %" PRIu64 ", the changes between %s and %s",
                  salvage->last_saved + 1, last_lost, time_format(since).text, until);
}

static bool save_batch(struct salvage *salvage, uint64_t number, struct bytes body,
                       struct failure *failure)
{
    struct wall before = store_stamp(salvage->store)->now.wall;
    struct log_batch batch = {number, body, "the log"};
    struct failure unusable;

    if (number <= salvage->last_saved)
        return true;
    if (!store_replay(salvage->store, &batch, &unusable)) {
        if (store_met_newer_format(salvage->store)) {
            *failure = unusable;
            explain_newer_format(failure);
            return false;
        }
        note_loss(salvage, "%s", unusable.text);
        return true;
    }
    if (!salvage->last_saved && salvage->start_damaged)
        note_loss(salvage, "changes before %s",
                  time_format(store_stamp(salvage->store)->now.wall).text);
    note_gap(salvage, number - 1, before, time_format(store_stamp(salvage->store)->now.wall).text);
    salvage->last_saved = number;
    return copy_append(&salvage->copy, body, salvage->format, failure);
}

static bool take_frame(struct salvage *salvage, const struct frame *frame, struct failure *failure)
{
    salvage->sealed = frame->kind == FRAME_SEAL;
    if (frame->kind <= FRAME_MARK)
        salvage->marked = frame->kind == FRAME_MARK;
    if (frame->kind == FRAME_TRIM)
        salvage->needed_segment = load_u64(frame->body.data);
    if (frame->kind > FRAME_LAST)
        return true;
    if (frame->kind == FRAME_WHOLE || frame->kind == FRAME_FIRST) {
        salvage->parts.size = 0;
        salvage->in_parts = true;
    }
    buffer_append(&salvage->parts, frame->body.data, frame->body.size);
    if (!salvage->in_parts || frame->kind == FRAME_FIRST || frame->kind == FRAME_MIDDLE)
        return true;
    salvage->in_parts = false;
    return save_batch(salvage, frame->batch, buffer_bytes(&salvage->parts), failure);
}

static void skip_damage(struct salvage *salvage)
{
    salvage->in_parts = false;
    salvage->start_damaged = true;
}

static bool ends_at(const struct segment *segment, uint64_t offset)
{
    for (uint64_t i = offset; i < MIN(offset + FRAME_HEADER_BYTES, segment->bytes.size); i++) {
        if (segment->bytes.data[i])
            return false;
    }
    return true;
}

/* Frames vouch for themselves, so a segment with a bad header is of use if its salt is intact. */
static bool search_segment(struct salvage *salvage, struct failure *failure)
{
    uint64_t expected = SEGMENT_HEADER_BYTES;
    struct frame frame;
    enum frame_state state;

    for (uint64_t offset = expected;
         (state = segment_find_frame(&salvage->segment, &offset, &frame)) != FRAME_BAD_HEADER;) {
        if (state == FRAME_NEWER)
            return segment_refuse_frame(salvage->disk, salvage->number, offset, failure);
        salvage->last_known = MAX(salvage->last_known, frame.batch - (frame.kind <= FRAME_LAST));
        if (offset != expected || state != FRAME_GOOD)
            skip_damage(salvage);
        if (state == FRAME_GOOD && !take_frame(salvage, &frame, failure))
            return false;
        salvage->torn = state != FRAME_GOOD;
        expected = offset += frame_bytes(frame.body.size);
    }
    salvage->torn |= !ends_at(&salvage->segment, expected);
    return true;
}

static bool has_good_header(const struct segment *segment)
{
    struct segment_header header;

    return segment_header_decode(buffer_bytes(&segment->bytes), &header) == HEADER_GOOD;
}

static bool salvage_segment(struct salvage *salvage, uint64_t number, bool is_last,
                            struct failure *failure)
{
    const struct segment_header *header = &salvage->segment.header;
    struct failure problem;
    enum segment_load result = segment_load(&salvage->segment, salvage->disk, number, &problem);

    if (result == SEGMENT_NEWER)
        return fail(failure, "%s", problem.text);

    /* A stray file's batches are whole, and their numbers would hide the true ones after them. */
    if (has_good_header(&salvage->segment) &&
        (header->store_id != salvage->usual.store_id || header->number != number)) {
        note_loss(salvage, "%s, which %s", file_name_of(SEGMENT_PREFIX, number).text,
                  header->store_id != salvage->usual.store_id ? "belongs to another store"
                                                              : "holds another segment");
        skip_damage(salvage);
        return true;
    }
    if (result != SEGMENT_LOADED && is_last)
        note_loss(salvage, "perhaps the latest changes, as %s", problem.text);
    salvage->sealed = false;
    salvage->number = number;
    salvage->format = has_good_header(&salvage->segment) ? header->format : LOG_FORMAT_VERSION;
    return search_segment(salvage, failure);
}

/* Nothing vouches for the very end, so damage there cannot be told from what a crash leaves. */
static void note_end(struct salvage *salvage)
{
    struct time_text last = time_format(store_stamp(salvage->store)->now.wall);

    note_gap(salvage, salvage->last_known, store_stamp(salvage->store)->now.wall, "the end");
    if (salvage->sealed)
        note_loss(salvage, "all changes after %s, as the last segment is missing", last.text);
    else if (salvage->last_saved && (salvage->torn || !salvage->marked))
        note_loss(salvage,
                  "perhaps changes after %s, as %s. A crash leaves that, but so does damage",
                  last.text,
                  salvage->torn || salvage->in_parts ? "an unfinished tail was cut"
                                                     : "the log ends abruptly");
}

static bool salvage_all(struct salvage *salvage, const GArray *numbers, struct failure *failure)
{
    const uint64_t *number = (const uint64_t *)(const void *)numbers->data;

    for (size_t i = 0; i < numbers->len; i++) {
        if (i > 0 && (!salvage->sealed || number[i] != number[i - 1] + 1))
            skip_damage(salvage);
        progress_show("salvaging", i, numbers->len);
        if (!salvage_segment(salvage, number[i], i + 1 == numbers->len, failure))
            return false;
    }
    note_end(salvage);
    if (number[0] > salvage->needed_segment)
        note_loss(salvage, "the oldest jobs, if any were in the segments before %s",
                  file_name_of(SEGMENT_PREFIX, number[0]).text);
    return salvage->last_saved || fail(failure, "nothing in %s can be saved", salvage->disk->path);
}

/* Any segment may be a stray, so the store is the one that has the majority (Boyer and Moore). */
static void identify_store(struct salvage *salvage, const GArray *numbers)
{
    int64_t lead = 0;

    for (size_t i = 0; i < numbers->len && lead <= (int64_t)(numbers->len - i); i++) {
        struct failure problem;

        segment_load(&salvage->segment, salvage->disk, g_array_index(numbers, uint64_t, i),
                     &problem);
        if (!has_good_header(&salvage->segment))
            continue;
        if (lead == 0)
            salvage->usual = salvage->segment.header;
        lead += salvage->segment.header.store_id == salvage->usual.store_id ? 1 : -1;
    }
}

bool tool_salvage(const char *directory, const char *target, struct failure *failure)
{
    struct salvage salvage = {
        .disk = source_open(directory, DISK_READ_IDLE, failure),
        .usual = {.size = DEFAULT_SEGMENT_BYTES, .format = LOG_FORMAT_VERSION},
        .needed_segment = 1};

    if (!salvage.disk)
        return false;

    struct zones *zones = zones_new();
    g_autoptr(GArray) numbers = segment_list(salvage.disk, SEGMENT_PREFIX, failure);

    salvage.store = store_new(core_new(zones, 0, g_random_int()), NULL);
    if (numbers)
        identify_store(&salvage, numbers);

    /* A log keeps its segment size for good, and its reserve of space follows from that. */
    bool good = copy_begin(&salvage.copy, salvage.disk, target, &salvage.usual, failure) &&
                numbers && salvage_all(&salvage, numbers, failure);

    good = copy_end(&salvage.copy, good, failure);
    if (good) {
        printf("saved to %s: ", target);
        print_contents(store_core(salvage.store));
        puts(salvage.losses
                 ? "Jobs added by the lost changes may be missing, as may older jobs and "
                   "queue settings that compaction moved then. Jobs that they finished "
                   "may run again."
                 : "Nothing that was confirmed is known to be lost.");
    }
    buffer_fini(&salvage.parts);
    buffer_fini(&salvage.segment.bytes);
    store_free(salvage.store);
    zones_free(zones);
    salvage.disk->methods->free(salvage.disk);
    return good;
}
