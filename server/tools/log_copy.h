/*
 * The new log that backup and salvage write. It is written under another name, and gets its own
 * only once it is whole.
 */
#pragma once

#include "log/writer.h"

struct copy {
    char *target;
    struct disk *disk;
    struct segment_pool *pool;
    struct writer writer;
};

/* Call copy_end either way. */
bool copy_begin(struct copy *copy, const struct disk *source, const char *target,
                uint64_t segment_bytes, struct failure *failure);

/* Finishes the copy if all was `good`, and otherwise removes it. */
bool copy_end(struct copy *copy, bool good, struct failure *failure);
