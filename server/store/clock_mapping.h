/* Ties the machine's clocks to the store's, across restarts and steps of the wall clock. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

struct clock_reading {
    uint64_t source; /* two readings' uptimes can be compared if this is equal and not 0 */
    int64_t uptime_us;
    struct wall wall;
    int64_t source_offset_us; /* not 0 if the source is a clock that several machines pass on */
};

struct clock_mapping {
    uint64_t source;
    int64_t elapsed_offset_us; /* both from the machine's uptime */
    int64_t wall_offset_us;
    int64_t source_offset_us; /* what the source reads beyond the machine's uptime */
};

/* What every batch ends with. */
struct stamp {
    struct now now;
    uint64_t source;
    int64_t uptime_us;
    uint64_t last_serial;
};

enum {
    STAMP_BYTES = 40
};

/* Goes on from the last batch's stamp, which is NULL in a new store. */
struct clock_mapping clock_mapping_resume(const struct stamp *last, struct clock_reading reading);

/* Follows the wall clock if it has been set, and says whether it had. */
bool clock_mapping_follow(struct clock_mapping *mapping, struct clock_reading reading);

static inline struct now clock_mapping_now(const struct clock_mapping *mapping, int64_t uptime_us)
{
    return (struct now){{uptime_us + mapping->elapsed_offset_us},
                        {uptime_us + mapping->wall_offset_us}};
}

void stamp_encode(struct buffer *batch, const struct stamp *stamp);

/* Takes the stamp off the end of a batch. False if it has none that makes sense. */
bool stamp_decode(struct bytes *batch, struct stamp *stamp);
