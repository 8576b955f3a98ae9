/*
 * Writes frames to the end of the log. Each call waits for the disk. After a failure the writer
 * must not be used again: a sync that is tried twice can succeed without the data.
 */
#pragma once

#include "base/random.h"
#include "log/segment_pool.h"

struct writer {
    struct disk *disk;
    struct segment_pool *pool;
    struct random random;
    struct segment_header segment;
    unsigned format; /* of the segments that it begins */
    int file;        /* -1 if none is open */
    uint64_t offset;
    uint64_t synced;       /* a position */
    uint64_t last_batch;   /* that is whole */
    uint64_t newest_batch; /* of which any part is written */
    bool vouched;          /* a later frame vouches for the last batch */
};

/*
 * Goes on where the survey ended: cuts a torn tail and makes the rest durable. In an empty
 * directory, begins a log with segments of `segment_bytes`. New segments are in `format`.
 * Call writer_fini either way.
 */
bool writer_init(struct writer *writer, struct disk *disk, struct segment_pool *pool,
                 const struct log_survey *survey, uint64_t segment_bytes, unsigned format,
                 uint64_t seed, struct failure *failure);
void writer_fini(struct writer *writer);

/* Begins a new segment, unless the current one is in this format or a newer one. */
bool writer_raise_format(struct writer *writer, unsigned format, struct failure *failure);

/*
 * The same for the writer's own format, but only if the disk has space for one more segment: the
 * rest of the current one is given up, and a full disk needs its reserve in order to get free.
 */
bool writer_upgrade(struct writer *writer, struct failure *failure);

bool writer_append(struct writer *writer, struct bytes batch, struct failure *failure);
bool writer_sync(struct writer *writer, struct failure *failure);

/* Syncs, then records that it did, so that damage to the last batch cannot pass for a torn tail. */
bool writer_vouch(struct writer *writer, struct failure *failure);

/* Writes the record that writer_vouch would, and does not sync it. All before it must be synced. */
bool writer_mark(struct writer *writer, struct failure *failure);

/* Records that segments before this one are not needed, which holds once it is synced. */
bool writer_trim(struct writer *writer, uint64_t needed_segment, struct failure *failure);

bool writer_is_synced(const struct writer *writer);

/*
 * A sync of all that is written so far, for another thread to run. Until it has ended the writer
 * may only append batches that fit its room: of two syncs of one file, just one sees an error.
 */
struct writer_sync {
    struct disk *disk;
    int file;
    uint64_t segment;
    uint64_t position;
};

struct writer_sync writer_begin_sync(const struct writer *writer);
bool writer_run_sync(struct writer_sync sync, struct failure *failure);
void writer_end_sync(struct writer *writer, struct writer_sync sync);

/* How much of a batch the current segment can still take. */
uint64_t writer_room_bytes(const struct writer *writer);
