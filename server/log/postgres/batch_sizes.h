/* How long the log is and where it can be trimmed, kept as runs of batches of about a segment. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* With `segment_bytes` set, all zeroes is an empty one. */
struct batch_sizes {
    uint64_t segment_bytes;
    uint64_t total_bytes;
    GQueue runs;
};

void batch_sizes_add(struct batch_sizes *sizes, uint64_t batch, size_t body_bytes);

/* Forgets the runs that end before this batch. */
void batch_sizes_trim(struct batch_sizes *sizes, uint64_t before);

/* As the log's trim_point. The newest batch is never trimmed. */
uint64_t batch_sizes_trim_point(const struct batch_sizes *sizes, uint64_t bytes);
