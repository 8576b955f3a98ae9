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

/* Its segments have the size and format of `model`. Call copy_end either way. */
bool copy_begin(struct copy *copy, const struct disk *source, const char *target,
                const struct segment_header *model, struct failure *failure);

/*
 * `format` is that of the segment that the batch was read from. A copy is no newer than it must be,
 * so the release that wrote a log can open its backup.
 */
bool copy_append(struct copy *copy, struct bytes batch, unsigned format, struct failure *failure);

/* Finishes the copy if all was `good`, and otherwise removes it. */
bool copy_end(struct copy *copy, bool good, struct failure *failure);
