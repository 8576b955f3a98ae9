/* Finds and counts the clock readings that match a cron expression, a month at a time. */
#include "cron/pattern.h"

#include <glib.h>
#include <time.h>

/* Every kind of year, by length and first weekday, comes again within 40. */
enum {
    SEARCH_MONTHS = 41 * 12
};

enum {
    SUNDAY = 0,
    SATURDAY = 6
};

struct month {
    int year;
    int number;        /* from 1 */
    int64_t first_day; /* since 1970 */
};

static bool has(uint64_t set, int64_t value)
{
    return set >> value & 1;
}

static int64_t count_below(uint64_t set, int64_t value)
{
    return __builtin_popcountll(set & (((uint64_t)1 << value) - 1));
}

static struct month month_of(int64_t reading_s)
{
    time_t time = reading_s;
    struct tm date;

    gmtime_r(&time, &date);
    return (struct month){date.tm_year + 1900, date.tm_mon + 1,
                          floor_div(reading_s, DAY_S) - (date.tm_mday - 1)};
}

static int month_length(struct month month)
{
    /* A local clock can read the year 0, which GLib does not know; 400 is its twin. */
    return g_date_get_days_in_month((GDateMonth)month.number, (GDateYear)(month.year % 400 + 400));
}

static struct month month_after(struct month month)
{
    return (struct month){month.year + (month.number == 12), month.number % 12 + 1,
                          month.first_day + month_length(month)};
}

/* The day from Monday to Friday that is nearest to `day` within the month. Both count from 0. */
static int nearest_weekday(int day, int length, int first_weekday)
{
    int weekday = (first_weekday + day) % 7;

    if (weekday == SATURDAY)
        return day > 0 ? day - 1 : day + 2;
    if (weekday == SUNDAY)
        return day < length - 1 ? day + 1 : day - 2;
    return day;
}

/* As matching_days, by the day-of-month field alone. */
static uint64_t matching_dates(const struct cron *cron, int length, int first_weekday)
{
    uint64_t days = cron->allowed[CRON_DAY] >> 1 & (((uint64_t)1 << length) - 1);

    for (uint32_t rest = cron->before_last; rest; rest &= rest - 1)
        days |= (uint64_t)1 << (length - 1) >> __builtin_ctz(rest);
    for (uint32_t rest = cron->nearest_weekdays; rest; rest &= rest - 1) {
        int date = has(rest, 0) ? length : __builtin_ctz(rest);

        if (date <= length)
            days |= (uint64_t)1 << nearest_weekday(date - 1, length, first_weekday);
    }
    return days;
}

/* Bit n is set if the month's day n + 1 matches. */
static uint64_t matching_days(const struct cron *cron, struct month month)
{
    if (!has(cron->allowed[CRON_MONTH], month.number))
        return 0;

    int length = month_length(month);
    int weekday = (int)((month.first_day % 7 + 11) % 7); /* 1970 began on a Thursday */
    uint64_t by_date = matching_dates(cron, length, weekday);
    uint64_t by_weekday = 0;

    for (int day = 0; day < length; day++, weekday = (weekday + 1) % 7) {
        if (has(cron->allowed[CRON_WEEKDAY], weekday) ||
            has(cron->nth_weekdays, day / 7 * 7 + weekday) ||
            (day + 7 >= length && has(cron->last_weekdays, weekday)))
            by_weekday |= (uint64_t)1 << day;
    }
    return cron->either_day ? by_date | by_weekday : by_date & by_weekday;
}

/* How many times of day before this one match. DAY_S counts them all. */
static int64_t times_before(const struct cron *cron, int64_t time_s)
{
    const uint64_t *allowed = cron->allowed;
    int64_t per_minute = count_below(allowed[CRON_SECOND], 60);
    int64_t per_hour = count_below(allowed[CRON_MINUTE], 60) * per_minute;
    int64_t count = count_below(allowed[CRON_HOUR], time_s / 3600) * per_hour;

    if (!has(allowed[CRON_HOUR], time_s / 3600))
        return count;
    count += count_below(allowed[CRON_MINUTE], time_s / 60 % 60) * per_minute;
    if (!has(allowed[CRON_MINUTE], time_s / 60 % 60))
        return count;
    return count + count_below(allowed[CRON_SECOND], time_s % 60);
}

/* The matching time of day that has `rank` matches before it. */
static int64_t nth_time(const struct cron *cron, int64_t rank)
{
    int64_t time_s = 0;
    int64_t unit_s = 1;

    for (enum cron_field which = CRON_SECOND; which <= CRON_HOUR; which++, unit_s *= 60) {
        uint64_t set = cron->allowed[which];
        int size = __builtin_popcountll(set);

        for (int64_t skip = rank % size; skip > 0; skip--)
            set &= set - 1;
        time_s += __builtin_ctzll(set) * unit_s;
        rank /= size;
    }
    return time_s;
}

int64_t pattern_next(const struct cron *cron, int64_t from_s)
{
    struct month month = month_of(from_s);
    int64_t today = floor_div(from_s, DAY_S) - month.first_day;
    int64_t rank = times_before(cron, from_s - (month.first_day + today) * DAY_S);
    uint64_t days = matching_days(cron, month);

    if (has(days, today) && rank < times_before(cron, DAY_S))
        return (month.first_day + today) * DAY_S + nth_time(cron, rank);
    days &= UINT64_MAX << (today + 1);
    for (int i = 0; i < SEARCH_MONTHS && !days; i++) {
        month = month_after(month);
        days = matching_days(cron, month);
    }
    return days ? (month.first_day + __builtin_ctzll(days)) * DAY_S + nth_time(cron, 0) : INT64_MAX;
}

/* How many readings match from the start of the month up to this one, or to the month's end. */
static int64_t count_in_month(const struct cron *cron, struct month month, int64_t to_s)
{
    int64_t day = MIN(floor_div(to_s, DAY_S) - month.first_day, 31);
    uint64_t days = matching_days(cron, month);
    int64_t count = count_below(days, day) * times_before(cron, DAY_S);

    if (has(days, day))
        count += times_before(cron, to_s - (month.first_day + day) * DAY_S);
    return count;
}

int64_t pattern_count(const struct cron *cron, int64_t from_s, int64_t to_s)
{
    if (to_s <= from_s)
        return 0;

    struct month month = month_of(from_s);
    int64_t count = -count_in_month(cron, month, from_s);

    for (; month.first_day * DAY_S < to_s; month = month_after(month))
        count += count_in_month(cron, month, to_s);
    return count;
}
