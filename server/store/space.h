/*
 * How the log's room is shared out. With U the segment size, and L the largest batch in the log
 * that is longer than U:
 *
 *   6U + L     is what the log is asked to keep ready
 *   4U + L     must be left after a new job; below that the store is full
 *   2.5U + L   must be left after any other write, so that workers can drain a full store
 *   the rest   is compaction's, which must copy a segment's jobs before it can free the segment
 *
 * History, for which no request waits, may borrow U/4 of that unless the disk is full.
 */
#pragma once

#include "log/log.h"

#include <glib.h>

struct space {
    struct log_status log;
    size_t in_flight_bytes;
    GQueue large_batches; /* each larger than all later ones */
};

void space_fini(struct space *space);

void space_note_batch(struct space *space, uint64_t number, size_t bytes);
void space_note_trim(struct space *space, uint64_t before);

/* How long the open batch could become with no new space. */
int64_t space_free_bytes(const struct space *space);

int64_t space_wanted_bytes(const struct space *space);
int64_t space_growth_floor_bytes(const struct space *space);

/* When compaction has nothing to gain, part of its share goes to those who might give it some. */
int64_t space_work_floor_bytes(const struct space *space, bool compaction_can_gain);

/* Whether new jobs are being refused, or nearly. */
bool space_is_short(const struct space *space);

static inline int64_t space_unit_bytes(const struct space *space)
{
    return (int64_t)space->log.segment_bytes;
}
