#include "request/turn_times.h"

void turn_times_end(struct turn_times *turns, int64_t now_us)
{
    int64_t took_us = now_us - turns->began_us;

    recent_peak_add(&turns->longest_us, took_us, now_us);
    turns->busy_us += took_us;
    turns->began_us = 0;
    histogram_add(&turns->histogram, took_us);
}

int64_t turn_times_longest_us(const struct turn_times *turns, int64_t now_us)
{
    return recent_peak_at(&turns->longest_us, now_us);
}
