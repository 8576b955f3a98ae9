#include "store/clock_mapping.h"

#include "base/codec.h"
#include "core/status.h"

#include <glib.h>

/* Two clocks cannot be read at one instant, so a difference this small is no step. */
#define READING_ERROR_US 100

struct clock_mapping clock_mapping_resume(const struct stamp *last, struct clock_reading reading)
{
    struct clock_mapping mapping = {reading.source, 0, reading.wall.us - reading.uptime_us,
                                    reading.source_offset_us};

    /* In a new store the two clocks' milliseconds begin together. */
    int64_t elapsed_us = reading.wall.us - MILLISECONDS(floor_ms(reading.wall.us));

    if (last && reading.source && reading.source == last->source) {
        int64_t then_us = last->uptime_us - reading.source_offset_us;

        elapsed_us = last->now.elapsed.us + MAX(reading.uptime_us - then_us, 0);
        mapping.wall_offset_us = last->now.wall.us - then_us;
        clock_mapping_follow(&mapping, reading);
    } else if (last) {
        elapsed_us = last->now.elapsed.us + MAX(reading.wall.us - last->now.wall.us, 0);
    }
    mapping.elapsed_offset_us = elapsed_us - reading.uptime_us;
    return mapping;
}

bool clock_mapping_follow(struct clock_mapping *mapping, struct clock_reading reading)
{
    int64_t offset_us = reading.wall.us - reading.uptime_us;

    if (ABS(offset_us - mapping->wall_offset_us) < READING_ERROR_US)
        return false;
    mapping->wall_offset_us = offset_us;
    return true;
}

void stamp_encode(struct buffer *batch, const struct stamp *stamp)
{
    char *out = buffer_reserve(batch, STAMP_BYTES);

    store_u64(out, (uint64_t)stamp->now.elapsed.us);
    store_u64(out + 8, (uint64_t)stamp->now.wall.us);
    store_u64(out + 16, stamp->source);
    store_u64(out + 24, (uint64_t)stamp->uptime_us);
    store_u64(out + 32, stamp->last_serial);
    batch->size += STAMP_BYTES;
}

static bool is_in_bounds(int64_t us)
{
    return us >= -TIME_BOUND_US && us <= TIME_BOUND_US;
}

bool stamp_decode(struct bytes *batch, struct stamp *stamp)
{
    if (batch->size < STAMP_BYTES)
        return false;
    batch->size -= STAMP_BYTES;

    const char *in = batch->data + batch->size;

    *stamp = (struct stamp){{{(int64_t)load_u64(in)}, {(int64_t)load_u64(in + 8)}},
                            load_u64(in + 16),
                            (int64_t)load_u64(in + 24),
                            load_u64(in + 32)};
    return is_in_bounds(stamp->now.elapsed.us) && is_in_bounds(stamp->now.wall.us) &&
           is_in_bounds(stamp->uptime_us);
}
