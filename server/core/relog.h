/*
 * The core's half of compaction: a pass that logs again, in full, every job, queue and group whose
 * full record is in a batch before some number. Once it has ended, those batches are not needed.
 */
#pragma once

#include "core/queue.h"

struct relog {
    uint64_t before;
    struct buffer queue; /* the name of the queue that the pass has come to */
    bool in_groups;      /* it has been through the queue's jobs */
    uint64_t cursor;     /* among its jobs, or its groups */
    bool has_ended;      /* it has been through all queues */
    GQueue cold;         /* jobs that it has passed, and logs once their payloads have been read */
    size_t cold_bytes;
    bool is_logging_cold;
    size_t stuck_bytes; /* after RELOG_STUCK, the size of the record that did not fit */
};

enum relog_result {
    RELOG_MORE,
    RELOG_STUCK, /* the next record would take the core's records past the limit */
    RELOG_DONE
};

void relog_begin(struct relog *relog, uint64_t before);
void relog_fini(struct relog *relog);

/* Does one slice. It stops once the core's records reach `enough`, and never passes `limit`. */
enum relog_result relog_step(struct relog *relog, struct core *core, size_t enough, size_t limit);

/* Whether it can do nothing until a read has ended, and whether that is a read that has failed. */
bool relog_is_waiting(const struct relog *relog);
bool relog_is_blocked(const struct relog *relog);
