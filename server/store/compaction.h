/*
 * Decides when to compact and how fast. A pass logs the live jobs of the oldest segments again,
 * waits until the copies are committed, and trims those segments.
 */
#pragma once

#include "core/relog.h"
#include "store/space.h"

enum compaction_phase {
    COMPACTION_IDLE,
    COMPACTION_COPYING,
    COMPACTION_COMMITTING,
    COMPACTION_TRIMMING
};

struct compaction {
    enum compaction_phase phase;
    struct relog relog;
    bool frugal;         /* the pass is small enough for the reserve, and may use it */
    bool stuck;          /* for want of room, until the log's status changes */
    uint64_t last_batch; /* that holds a copy */
    size_t copied_bytes; /* in the open batch */

    /*
     * When space is short, the estimate of live bytes is too coarse to say whether the log holds
     * garbage. Then the log is gone through once for every half segment of garbage made.
     */
    int64_t garbage_bytes;
    int64_t live_bytes; /* when the last batch was sealed */
    uint64_t round_end; /* the round goes on until this batch is trimmed */

    uint64_t passes;
};

void compaction_init(struct compaction *compaction, const struct core *core,
                     const struct space *space);
void compaction_fini(struct compaction *compaction);

/* Does one slice. `horizon` is the batch that holds the core's latest change. */
void compaction_step(struct compaction *compaction, struct core *core, struct log *log,
                     struct space *space, uint64_t horizon);

/* Call before the core's records are taken away as a batch. */
void compaction_note_seal(struct compaction *compaction, const struct core *core);

/* Whether another slice would get something done without waiting for the log. */
bool compaction_is_eager(const struct compaction *compaction, const struct core *core,
                         const struct space *space);

bool compaction_can_gain(const struct compaction *compaction, const struct space *space);

/* Whether writers must be slowed to keep the log within its bound. */
bool compaction_is_behind(const struct core *core, const struct space *space);
