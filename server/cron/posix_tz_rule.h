/* The rule that ends a zone's file, such as "CET-1CEST,M3.5.0,M10.5.0/3" (RFC 9636, 3.3). */
#pragma once

#include "base/bytes.h"

/* From this Unix time on, the clocks are so far ahead of UTC. */
struct clock_change {
    int64_t time_s;
    int64_t offset_s;
};

struct yearly_change {
    enum {
        WEEKDAY_OF_MONTH,
        DAY_FROM_ZERO,
        DAY_WITHOUT_LEAP_DAY
    } form;
    int month;
    int week;      /* 5 is the last */
    int day;       /* of the week, or of the year */
    int reading_s; /* of the clocks before the change; it may be days from that day's midnight */
};

/* Daylight time may be behind standard time, as in Ireland, and may span the new year. */
struct yearly {
    int standard_s;
    int daylight_s;
    bool has_daylight;
    struct yearly_change start;
    struct yearly_change end;
};

bool yearly_parse(struct yearly *rule, struct bytes text);

/* The two changes of a year from 1 on, in order, by a rule that has daylight time. */
void yearly_changes(const struct yearly *rule, int year, struct clock_change changes[2]);
