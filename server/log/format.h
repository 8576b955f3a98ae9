/* The bytes of a segment file, as docs/log-format.md describes them. */
#pragma once

#include "base/bytes.h"
#include "base/failure.h"

enum {
    LOG_FORMAT_VERSION = 2, /* the newest; every one from 1 is read */
    SEGMENT_HEADER_BYTES = 56,
    SEGMENT_MIN_BYTES = 1024,
    SEGMENT_MAX_BYTES = 32 * 1024 * 1024,
    FRAME_HEADER_BYTES = 40,
    FRAME_ALIGNMENT = 8,
    FRAME_KIND_MAX = 255,   /* in any format, so that a search need not sum every run of bytes */
    FRAME_NUMBER_BYTES = 8, /* the body of a seal or a trim */

    /* Each segment keeps room for its seal, and for the zeroes that follow the last frame. */
    SEGMENT_END_BYTES = 2 * FRAME_HEADER_BYTES + FRAME_NUMBER_BYTES
};

struct segment_header {
    uint64_t store_id;
    uint64_t number; /* from 1 */
    uint64_t size;
    uint64_t salt;
    unsigned format; /* no batch that begins in this segment has records of a newer one */
};

enum frame_kind {
    FRAME_WHOLE = 1, /* a batch */
    FRAME_FIRST,     /* the parts of a batch that spans segments */
    FRAME_MIDDLE,
    FRAME_LAST,
    FRAME_MARK, /* empty: it only vouches for what is before it */
    FRAME_SEAL, /* ends a segment, and names the next */
    FRAME_TRIM  /* names the oldest segment that is still needed */
};

struct frame {
    enum frame_kind kind;
    uint64_t batch;  /* the batch that this is part of, or else the last before it */
    uint64_t synced; /* the position up to which the log was on disk when this was written */
    struct bytes body;
};

struct file_name {
    char text[32];
};

#define SEGMENT_PREFIX "segment-"
#define SPARE_PREFIX "spare-"
#define UNFINISHED_NAME "unfinished" /* is in a copy until it is whole */

struct file_name file_name_of(const char *prefix, uint64_t number);

/* 0 unless the name is one that file_name_of gives for this prefix. */
uint64_t file_name_number(const char *prefix, const char *name);

/* A place in the log as one number, which grows from segment to segment. */
static inline uint64_t position_of(const struct segment_header *segment, uint64_t offset)
{
    return segment->number * segment->size + offset;
}

static inline size_t frame_bytes(size_t body_bytes)
{
    return FRAME_HEADER_BYTES +
           (body_bytes + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
}

void segment_header_encode(char *out, const struct segment_header *header);

enum header_state {
    HEADER_GOOD,
    HEADER_BAD,
    HEADER_NEWER /* of a format that this build cannot read */
};

/* Gives the fields even of a bad header, for what they may be worth. */
enum header_state segment_header_decode(struct bytes file, struct segment_header *header);

void frame_encode_header(char *out, const struct segment_header *segment, uint64_t offset,
                         const struct frame *frame);

enum frame_state {
    FRAME_GOOD,
    FRAME_BAD_BODY, /* the header can still be believed */
    FRAME_BAD_HEADER,
    FRAME_NEWER /* its header is sound, and of a kind that this build does not know */
};

enum frame_state frame_decode(struct bytes file, const struct segment_header *segment,
                              uint64_t offset, struct frame *frame);
