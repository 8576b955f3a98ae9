#include "base/histogram.h"

static const int64_t bounds_us[HISTOGRAM_BUCKETS] = {
    100,    250,    500,     1000,    2500,    5000,     10000,      25000,    50000,   100000,
    250000, 500000, 1000000, 2500000, 5000000, 10000000, MINUTES(1), HOURS(1), NEVER_US};

int64_t histogram_bound_us(size_t bucket)
{
    return bounds_us[bucket];
}

void histogram_add(struct histogram *histogram, int64_t duration_us)
{
    size_t bucket = 0;

    while (duration_us > bounds_us[bucket])
        bucket++;
    histogram->counts[bucket]++;

    histogram->sum_s += (double)duration_us / 1e6;
}
