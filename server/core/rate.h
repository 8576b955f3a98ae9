/* An exact sliding window: the times of a queue's recent deliveries. All zeroes is an empty one. */
#pragma once

#include "base/clock.h"

#include <stddef.h>

enum {
    RATE_MAX = 100000
};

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
