/* The greatest value of the last one to two minutes, so that a look each minute misses none. */
#pragma once

#include "base/clock.h"

/* All zeroes is an empty one. */
struct recent_peak {
    int64_t minute;      /* of the latest value */
    int64_t greatest[2]; /* in that minute, and in the one before */
};

void recent_peak_add(struct recent_peak *peak, int64_t value, int64_t now_us);

/* 0 if there was no value. */
int64_t recent_peak_at(const struct recent_peak *peak, int64_t now_us);
