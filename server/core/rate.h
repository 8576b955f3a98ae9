/* Rate limits, and the exact sliding window that enforces one. */
#pragma once

#include "base/clock.h"

#include <stddef.h>

enum {
    RATE_MAX = 100000,
    RATE_COUNT_BITS = 17
};

/* A limit of so many deliveries in a span of whole milliseconds, as one number. */
static inline int64_t rate_of(int64_t count, int64_t span_us)
{
    return span_us / 1000 << RATE_COUNT_BITS | count;
}

static inline int64_t rate_count(int64_t rate)
{
    return rate & ((1 << RATE_COUNT_BITS) - 1);
}

static inline int64_t rate_span_us(int64_t rate)
{
    return MILLISECONDS(rate >> RATE_COUNT_BITS);
}

/* The times of recent deliveries. All zeroes is an empty one. */
struct rate_window {
    struct elapsed *times; /* a ring, oldest first */
    uint32_t first;
    uint32_t count;
    uint32_t capacity; /* a power of two, or 0 */
};

void rate_window_fini(struct rate_window *window);
void rate_window_add(struct rate_window *window, struct elapsed time);

/* Forgets the deliveries up to and at this time. */
void rate_window_forget(struct rate_window *window, struct elapsed time);

/* The nth latest delivery, from 1. There must be that many. */
struct elapsed rate_window_latest(const struct rate_window *window, size_t nth);

/* Whether it holds as many as the rate allows, which may be UNSET. */
static inline bool rate_window_is_full(const struct rate_window *window, int64_t rate)
{
    return rate > 0 && window->count >= rate_count(rate);
}
