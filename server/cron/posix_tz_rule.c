#include "cron/posix_tz_rule.h"

#include "base/clock.h"

enum {
    HOUR_S = 3600,
    OFFSET_MAX_HOURS = 23,
    READING_MAX_HOURS = 167,
    UNIX_EPOCH_DAY = 719163 /* as GDate counts */
};

static bool take(struct bytes *text, char letter)
{
    if (text->size == 0 || text->data[0] != letter)
        return false;
    *text = bytes_after(*text, 1);
    return true;
}

static bool take_number(struct bytes *text, int least, int most, int *number)
{
    size_t size = 0;

    for (*number = 0; size < text->size && g_ascii_isdigit(text->data[size]); size++) {
        *number = *number * 10 + g_ascii_digit_value(text->data[size]);
        if (*number > most)
            return false;
    }
    *text = bytes_after(*text, size);
    return size > 0 && *number >= least;
}

/* Letters, or anything between < and >. */
static bool take_abbreviation(struct bytes *text)
{
    const bool quoted = take(text, '<');
    size_t size = 0;

    while (size < text->size &&
           (quoted ? text->data[size] != '>' : g_ascii_isalpha(text->data[size])))
        size++;
    *text = bytes_after(*text, size);
    return size > 0 && (!quoted || take(text, '>'));
}

/* [+|-]hours[:minutes[:seconds]] */
static bool take_time(struct bytes *text, int most_hours, int *time_s)
{
    const bool negative = !take(text, '+') && take(text, '-');
    int hours;
    int minutes = 0;
    int seconds = 0;

    if (!take_number(text, 0, most_hours, &hours) ||
        (take(text, ':') && !take_number(text, 0, 59, &minutes)) ||
        (take(text, ':') && !take_number(text, 0, 59, &seconds)))
        return false;
    *time_s = (hours * HOUR_S + minutes * 60 + seconds) * (negative ? -1 : 1);
    return true;
}

/* The rule counts westward. */
static bool take_offset(struct bytes *text, int *offset_s)
{
    if (!take_time(text, OFFSET_MAX_HOURS, offset_s))
        return false;
    *offset_s = -*offset_s;
    return true;
}

static bool take_day(struct bytes *text, struct yearly_change *change)
{
    if (take(text, 'M')) {
        change->form = WEEKDAY_OF_MONTH;
        return take_number(text, 1, 12, &change->month) && take(text, '.') &&
               take_number(text, 1, 5, &change->week) && take(text, '.') &&
               take_number(text, 0, 6, &change->day);
    }
    change->form = take(text, 'J') ? DAY_WITHOUT_LEAP_DAY : DAY_FROM_ZERO;
    return take_number(text, change->form == DAY_FROM_ZERO ? 0 : 1, 365, &change->day);
}

static bool take_change(struct bytes *text, struct yearly_change *change)
{
    change->reading_s = 2 * HOUR_S;
    return take(text, ',') && take_day(text, change) &&
           (!take(text, '/') || take_time(text, READING_MAX_HOURS, &change->reading_s));
}

bool yearly_parse(struct yearly *rule, struct bytes text)
{
    *rule = (struct yearly){0};
    if (!take_abbreviation(&text) || !take_offset(&text, &rule->standard_s))
        return false;
    if (text.size == 0)
        return true;

    rule->has_daylight = true;
    rule->daylight_s = rule->standard_s + HOUR_S;
    if (!take_abbreviation(&text) || text.size == 0 ||
        (text.data[0] != ',' && !take_offset(&text, &rule->daylight_s)))
        return false;
    return rule->daylight_s < DAY_S && take_change(&text, &rule->start) &&
           take_change(&text, &rule->end) && text.size == 0;
}

/* How many days the change comes after the first of its month, or of the year if it has none. */
static int days_after(const struct yearly_change *change, const GDate *first)
{
    const GDateYear year = g_date_get_year(first);

    if (change->form == DAY_FROM_ZERO)
        return change->day;
    if (change->form == DAY_WITHOUT_LEAP_DAY)
        return change->day - 1 + (change->day > 31 + 28 && g_date_is_leap_year(year));

    int days = (change->day + 7 - (int)g_date_get_weekday(first)) % 7 + 7 * (change->week - 1);

    return days < g_date_get_days_in_month(g_date_get_month(first), year) ? days : days - 7;
}

static int64_t reading_in(const struct yearly_change *change, int year)
{
    GDate first;

    g_date_clear(&first, 1);
    g_date_set_dmy(&first, 1, (GDateMonth)MAX(change->month, 1), (GDateYear)year);

    int64_t day = (int64_t)g_date_get_julian(&first) - UNIX_EPOCH_DAY + days_after(change, &first);

    return day * DAY_S + change->reading_s;
}

void yearly_changes(const struct yearly *rule, int year, struct clock_change changes[2])
{
    const int64_t start_s = reading_in(&rule->start, year) - rule->standard_s;
    const int64_t end_s = reading_in(&rule->end, year) - rule->daylight_s;

    changes[start_s > end_s] = (struct clock_change){start_s, rule->daylight_s};
    changes[start_s <= end_s] = (struct clock_change){end_s, rule->standard_s};
}
