/* How durations are spread, in buckets from 100 microseconds to an hour. */
#pragma once

#include "base/clock.h"

#include <stddef.h>

enum {
    HISTOGRAM_BUCKETS = 19
};

/* All zeroes is an empty one. */
struct histogram {
    int64_t counts[HISTOGRAM_BUCKETS]; /* each without those before it */
    double sum_s;
};

/* The longest duration in a bucket: NEVER_US for the last. */
int64_t histogram_bound_us(size_t bucket);

void histogram_add(struct histogram *histogram, int64_t duration_us);
