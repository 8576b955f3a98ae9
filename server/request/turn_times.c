#include "request/turn_times.h"

#include <glib.h>

void turn_times_end(struct turn_times *turns, int64_t now_us)
{
    int64_t took_us = now_us - turns->began_us;
    int64_t minute = now_us / MINUTES(1);

    if (minute != turns->minute) {
        turns->longest_us[1] = minute == turns->minute + 1 ? turns->longest_us[0] : 0;
        turns->longest_us[0] = 0;
        turns->minute = minute;
    }
    turns->longest_us[0] = MAX(turns->longest_us[0], took_us);
    turns->busy_us += took_us;
    turns->began_us = 0;
    histogram_add(&turns->histogram, took_us);
}

int64_t turn_times_longest_us(const struct turn_times *turns, int64_t now_us)
{
    int64_t age = now_us / MINUTES(1) - turns->minute;

    return MAX(age <= 1 ? turns->longest_us[0] : 0, age == 0 ? turns->longest_us[1] : 0);
}
