/* Joins the payloads that live apart to the scratch file, and tells the operator of its faults. */
#pragma once

#include "core/payload_pass.h"
#include "core/payloads.h"
#include "scratch/scratch.h"

struct spill {
    struct payloads payloads;
    struct payload_pass pass;
    struct scratch *scratch; /* borrowed; NULL if payloads cannot live apart */
    bool is_in_use;          /* there has been a limit */
    bool is_refusing;        /* these two are as last reported */
    bool has_unreadable;
};

/* Regions are an eighth of a segment, so that a small log also has a small scratch file. */
void spill_init(struct spill *spill, struct scratch *scratch, int64_t segment_bytes);

/* Stops the scratch file. No core may use the payloads any more. */
void spill_fini(struct spill *spill);

/* Applies payload-memory. */
void spill_set_limit(struct spill *spill, const struct core *core, int64_t bytes);

/* Starts the transfers that are needed. Returns the uptime at which to call again, or NEVER_US. */
int64_t spill_submit(struct spill *spill, struct core *core, int64_t uptime_us);

/* Takes in those that have ended. False if the server must not go on. */
bool spill_collect(struct spill *spill, struct core *core, int64_t uptime_us,
                   struct failure *failure);

static inline int spill_descriptor(const struct spill *spill)
{
    return spill->scratch->methods->descriptor(spill->scratch);
}

/* Why the latest read failed. */
const char *spill_read_error(const struct payloads *payloads);
