/*
 * Reads a log's batches in order, and decides how it ends. It changes nothing.
 *
 * A bad frame that no later frame vouches for is a torn tail: the log simply ends there. A bad
 * frame that was known to be on disk is damage, as is a segment that is missing. A segment or
 * frame of a newer format is refused wherever it is.
 */
#pragma once

#include "log/log.h"
#include "log/segment.h"

/* What a reader has found out. It is complete at LOG_END. */
struct log_survey {
    struct segment_header last; /* the segment that the log ends in; number 0 if there is none */
    uint64_t end_offset;        /* where its next frame goes */
    uint64_t torn_bytes;        /* of unfinished writes after that */
    uint64_t vouched;           /* the position up to which the log is known to be on disk */
    uint64_t last_batch;
    uint64_t first_segment;
    unsigned oldest_format; /* among the segments */
    unsigned newest_format;
    GArray *sealed;       /* for each segment before the last, the newest batch with a part in it */
    bool empty_successor; /* an empty segment follows the last, which was never sealed */
    uint64_t read_bytes;
    uint64_t total_bytes;
};

struct reader;

struct reader *reader_new(struct disk *disk);
void reader_free(struct reader *reader);

enum log_read reader_next(struct reader *reader, struct log_batch *batch, struct failure *failure);
const struct log_survey *reader_survey(const struct reader *reader);
