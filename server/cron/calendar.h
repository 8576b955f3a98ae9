/*
 * Slots that are a whole number of days or months apart on a zone's clocks. A NULL zone is UTC.
 *
 * Slot n is counted from slot 0 and keeps its time of day. A day that the month lacks is its last,
 * and clock changes are as for zone_resolve. Slots that a skipped day puts at one time are one.
 */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"
#include "cron/zone.h"

/* `local_us` and `at` may be anything within 2^60 of zero, and need not agree. */
struct calendar {
    int64_t days, months; /* the period: one is 0 */
    int64_t local_us;     /* what the zone's clocks read at slot 0 */
    struct wall at;       /* slot 0 */
};

/*
 * Reads a whole number of one of d, w, mo and y, at most 100 years, as leniently as duration_parse
 * reads its units. Sets days and months. The failure reads on from the option's name.
 */
bool calendar_parse_period(struct bytes text, struct calendar *calendar, struct failure *failure);

/*
 * The period as maps show it: the number and unit that were given, such as 1mo, 2w or 12mo. The
 * text must parse.
 */
struct printable calendar_format_period(struct bytes text);

/* As cron_next and cron_count, in constant time. No slot is before `at`. */
struct wall calendar_next(const struct calendar *calendar, const struct zone *zone,
                          struct wall after);
int64_t calendar_count(const struct calendar *calendar, const struct zone *zone, struct wall after,
                       struct wall until, struct wall *last);
