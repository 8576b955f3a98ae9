/* A cron expression as sets of bits, and the clock readings that match it. It knows no zones. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"

enum cron_field {
    CRON_SECOND,
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELDS
};

struct cron {
    uint64_t allowed[CRON_FIELDS]; /* bit n is the value n; Sunday is 0 */
    uint64_t nth_weekdays;         /* bit 7 * (n - 1) + weekday, for weekday#n */
    uint32_t before_last;          /* bit n, for L-n; L is L-0 */
    uint32_t nearest_weekdays;     /* bit n, for nW; LW is 0 */
    uint8_t last_weekdays;         /* bit weekday, for weekdayL */
    bool extended;                 /* see cron_is_extended */
    bool either_day;               /* the day of the month or the day of the week is enough */
    bool fixed_time;               /* neither the minute nor the hour starts with a star */
};

bool pattern_parse(struct cron *cron, struct bytes text, struct failure *failure);

/* Readings count seconds as Unix time does, but on a local clock. */

/* The first matching reading at or after this one, or INT64_MAX if the calendar never has one. */
int64_t pattern_next(const struct cron *cron, int64_t from_s);

/* How many readings from `from_s` up to, and without, `to_s` match. */
int64_t pattern_count(const struct cron *cron, int64_t from_s, int64_t to_s);
