#include "cron/calendar.h"

#include <glib.h>
#include <inttypes.h>
#include <time.h>

#define PERIOD_MAX_DAYS (LONGEST_DURATION_US / DAYS(1))

enum {
    PERIOD_MAX_MONTHS = 1200
};

static const struct unit {
    const char *name;
    int days;
    int months;
} units[] = {{"d", 1, 0}, {"w", 7, 0}, {"mo", 0, 1}, {"y", 0, 12}};

/* NULL unless the text is a whole number and a unit. One far too large is merely too large. */
static const struct unit *read_period(struct bytes text, int64_t *number)
{
    text = bytes_trim(text);
    if (text.size > 0 && text.data[0] == '+')
        text = bytes_after(text, 1);
    for (*number = 0; text.size > 0 && g_ascii_isdigit(text.data[0]); text = bytes_after(text, 1))
        *number = MIN(*number * 10 + (text.data[0] - '0'), PERIOD_MAX_DAYS + 1);
    for (char next = '.'; text.size > 0 && text.data[0] == next; next = '0')
        text = bytes_after(text, 1); /* 1.0d is whole */
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (bytes_is_word(bytes_trim(text), units[i].name))
            return &units[i];
    }
    return NULL;
}

bool calendar_parse_period(struct bytes text, struct calendar *calendar, struct failure *failure)
{
    int64_t number;
    const struct unit *unit = read_period(text, &number);

    if (!unit || number == 0)
        return fail(failure,
                    "needs, with CALENDAR, a whole number from 1 of one of d, w, mo and y, such "
                    "as 1mo, not '%s'",
                    printable(text).text);
    if (number * unit->days > PERIOD_MAX_DAYS || number * unit->months > PERIOD_MAX_MONTHS)
        return fail(failure, "must be at most 100 years");
    calendar->days = number * unit->days;
    calendar->months = number * unit->months;
    return true;
}

struct printable calendar_format_period(struct bytes text)
{
    struct printable result;
    int64_t number;
    const struct unit *unit = read_period(text, &number);

    g_assert(unit);
    g_snprintf(result.text, sizeof result.text, "%" PRId64 "%s", number, unit->name);
    return result;
}

static struct tm date_of(int64_t reading_us)
{
    time_t time = floor_div(reading_us, SECONDS(1));
    struct tm date;

    gmtime_r(&time, &date);
    return date;
}

/* Since the start of 1900. */
static int64_t month_of(int64_t reading_us)
{
    struct tm date = date_of(reading_us);

    return (int64_t)date.tm_year * 12 + date.tm_mon;
}

static int64_t add_months(int64_t reading_us, int64_t months)
{
    struct tm from = date_of(reading_us);

    /* Day 0 is the last of the month before, and timegm writes back which day that is. */
    struct tm end = {.tm_year = from.tm_year, .tm_mon = from.tm_mon + (int)months + 1};
    int64_t last_day = timegm(&end) / DAY_S;
    int64_t day = last_day - MAX(end.tm_mday - from.tm_mday, 0);

    return reading_us + DAYS(day - floor_div(reading_us, DAYS(1)));
}

/* Never earlier for a greater `n`. */
static struct wall nth_slot(const struct calendar *calendar, const struct zone *zone, int64_t n)
{
    if (n == 0)
        return calendar->at;

    int64_t reading_us = calendar->months ? add_months(calendar->local_us, n * calendar->months)
                                          : calendar->local_us + DAYS(n * calendar->days);
    struct wall slot = zone_resolve(zone, reading_us);

    return slot.us > calendar->at.us ? slot : calendar->at;
}

/* The greatest n whose slot is no later than `time_us`, which is not before slot 0. */
static int64_t last_index(const struct calendar *calendar, const struct zone *zone, int64_t time_us)
{
    /* No zone is a whole day from UTC, so this guess is never too low, and at most 2 too high. */
    int64_t reading_us = time_us + DAYS(1);
    int64_t n = calendar->months
                    ? (month_of(reading_us) - month_of(calendar->local_us)) / calendar->months
                    : (reading_us - calendar->local_us) / DAYS(calendar->days);

    while (n > 0 && nth_slot(calendar, zone, n).us > time_us)
        n--;
    return MAX(n, 0);
}

struct wall calendar_next(const struct calendar *calendar, const struct zone *zone,
                          struct wall after)
{
    int64_t after_us = CLAMP(after.us, FIRST_WALL_US - 1, LAST_WALL_US);
    int64_t n = after_us < calendar->at.us ? 0 : last_index(calendar, zone, after_us) + 1;
    struct wall slot = nth_slot(calendar, zone, n);

    return slot.us <= LAST_WALL_US ? slot : (struct wall){NEVER_US};
}

/* How many slots after `first` and up to `until_us` fall at the same time as the one before. */
static int64_t count_merged(const struct calendar *calendar, const struct zone *zone,
                            struct wall first, int64_t until_us)
{
    int64_t time_s = floor_div(first.us, SECONDS(1));
    int64_t count = 0;

    while ((time_s = zone_next_skipped_day_s(zone, time_s)) <= floor_div(until_us, SECONDS(1))) {
        int64_t together = last_index(calendar, zone, SECONDS(time_s)) -
                           last_index(calendar, zone, SECONDS(time_s) - 1);

        count += MAX(together - 1, 0);
    }
    return count;
}

int64_t calendar_count(const struct calendar *calendar, const struct zone *zone, struct wall after,
                       struct wall until, struct wall *last)
{
    struct wall first = calendar_next(calendar, zone, after);
    int64_t until_us = MIN(until.us, LAST_WALL_US);

    if (first.us > until_us)
        return 0;

    int64_t n = last_index(calendar, zone, until_us);

    *last = nth_slot(calendar, zone, n);
    return 1 + n - last_index(calendar, zone, first.us) -
           count_merged(calendar, zone, first, until_us);
}
