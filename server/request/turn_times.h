/* How long the turns of the loop take. No job is delivered and no client is answered meanwhile. */
#pragma once

#include "base/histogram.h"
#include "base/recent_peak.h"

/* All zeroes is before the first. Times are uptimes. */
struct turn_times {
    int64_t began_us; /* 0 between two turns */
    int64_t busy_us;  /* in all */
    struct histogram histogram;
    struct recent_peak longest_us;
};

/* Does nothing if the turn has begun already. */
static inline void turn_times_begin(struct turn_times *turns, int64_t now_us)
{
    if (turns->began_us == 0)
        turns->began_us = now_us;
}

void turn_times_end(struct turn_times *turns, int64_t now_us);

/* Of the last one to two minutes, so that a scrape each minute misses none. */
int64_t turn_times_longest_us(const struct turn_times *turns, int64_t now_us);
