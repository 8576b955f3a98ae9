/* Finds a directory's segment files, and loads one whole. */
#pragma once

#include "base/buffer.h"
#include "log/disk.h"
#include "log/format.h"

struct segment {
    struct segment_header header;
    struct buffer bytes;
};

enum segment_load {
    SEGMENT_LOADED,
    SEGMENT_WRONG_SIZE, /* its header is good, and what there is has been loaded */
    SEGMENT_DAMAGED,
    SEGMENT_UNREADABLE,
    SEGMENT_NEWER
};

/*
 * The numbers of the files with this prefix, ascending, as uint64_t. NULL on failure, and for
 * an unfinished copy, so that nothing takes one for a log.
 */
GArray *segment_list(struct disk *disk, const char *prefix, struct failure *failure);

/* Reuses the segment's buffer. A failure names the file. */
enum segment_load segment_load(struct segment *segment, struct disk *disk, uint64_t number,
                               struct failure *failure);

/* Moves `offset` to the first frame at or after it whose header is good. */
enum frame_state segment_find_frame(const struct segment *segment, uint64_t *offset,
                                    struct frame *frame);

/* The failure for a FRAME_NEWER. Returns false. */
bool segment_refuse_frame(const struct disk *disk, uint64_t number, uint64_t offset,
                          struct failure *failure);
