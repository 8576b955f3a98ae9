#include "base/recent_peak.h"

#include <glib.h>

void recent_peak_add(struct recent_peak *peak, int64_t value, int64_t now_us)
{
    int64_t minute = now_us / MINUTES(1);

    if (minute != peak->minute) {
        peak->greatest[1] = minute == peak->minute + 1 ? peak->greatest[0] : 0;
        peak->greatest[0] = 0;
        peak->minute = minute;
    }
    peak->greatest[0] = MAX(peak->greatest[0], value);
}

int64_t recent_peak_at(const struct recent_peak *peak, int64_t now_us)
{
    int64_t age = now_us / MINUTES(1) - peak->minute;

    return MAX(age <= 1 ? peak->greatest[0] : 0, age == 0 ? peak->greatest[1] : 0);
}
