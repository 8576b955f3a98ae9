/*
 * The log's files other than the one being written: sealed segments, and spares that hold space
 * for the segments to come. A trimmed segment becomes a spare again, so a log that does not grow
 * needs no new space. Any thread may call; one at a time may do chores.
 */
#pragma once

#include "log/reader.h"

struct segment_pool;

struct pool_status {
    uint64_t sealed;
    uint64_t spares;
    uint64_t first_segment;
    bool full; /* the latest attempt to make a spare failed */
};

enum chore {
    CHORE_NONE,
    CHORE_DONE,
    CHORE_LATER, /* the disk is full or a backup is running: try again in a while */
    CHORE_FAILED
};

/* Takes over the spares that the directory holds. */
struct segment_pool *pool_new(struct disk *disk, const struct log_survey *survey,
                              uint64_t segment_bytes, struct failure *failure);
void pool_free(struct segment_pool *pool);

struct pool_status pool_status(struct segment_pool *pool);
void pool_want_spares(struct segment_pool *pool, uint64_t count);

/* Makes one more spare. */
bool pool_add_spare(struct segment_pool *pool, struct failure *failure);

/* Makes a spare if there is none. */
bool pool_ensure_spare(struct segment_pool *pool, struct failure *failure);

/* Hands over a spare, making one if there is none. */
bool pool_take_spare(struct segment_pool *pool, struct file_name *name, struct failure *failure);

/* Turns a segment's file into a spare, or removes it if there are spares enough. */
bool pool_recycle(struct segment_pool *pool, uint64_t segment, struct failure *failure);

/* Adds the segment after the last sealed one. */
void pool_add_sealed(struct segment_pool *pool, uint64_t newest_batch);

/* As the log's trim_point, for `segments` segments. The batch `kept` is never trimmed. */
uint64_t pool_trim_point(struct segment_pool *pool, uint64_t segments, uint64_t kept);

/* The oldest segment that is needed for the batches from this one on. */
uint64_t pool_segment_of(struct segment_pool *pool, uint64_t batch);

/* Lets chores recycle the segments before this one. */
void pool_release(struct segment_pool *pool, uint64_t segment);

/* Does one bounded piece of work: recycles a segment, makes a spare, or fills part of one. */
enum chore pool_do_chore(struct segment_pool *pool, struct failure *failure);
