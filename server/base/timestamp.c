#include "base/timestamp.h"

#include <glib.h>
#include <time.h>

/* As milliseconds this is 1973, and as seconds the year 5138: anything less was meant as seconds.
 */
#define SMALLEST_MS 100000000000

static bool skip(struct bytes *text, const char *any_of)
{
    if (text->size == 0 || text->data[0] == '\0' || !strchr(any_of, text->data[0]))
        return false;
    *text = bytes_after(*text, 1);
    return true;
}

static bool read_digits(struct bytes *text, size_t count, int most, int *number)
{
    *number = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == text->size || !g_ascii_isdigit(text->data[i]))
            return false;
        *number = *number * 10 + (text->data[i] - '0');
    }
    *text = bytes_after(*text, count);
    return *number <= most;
}

static bool read_date(struct bytes *text, int64_t *us)
{
    int year;
    int month;
    int day;

    if (!read_digits(text, 4, 9999, &year) || !skip(text, "-") ||
        !read_digits(text, 2, 12, &month) || !skip(text, "-") || !read_digits(text, 2, 31, &day) ||
        !g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year))
        return false;

    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};

    *us = SECONDS(timegm(&date));
    return true;
}

static bool read_fraction(struct bytes *text, int64_t *us)
{
    bool more = false;
    int worth_ms = 1000;
    int digit;

    while (read_digits(text, 1, 9, &digit)) {
        worth_ms /= 10;
        *us += MILLISECONDS(digit * worth_ms);
        more |= worth_ms == 0 && digit > 0;
    }
    *us += MILLISECONDS(more);
    return worth_ms < 1000;
}

static bool read_time(struct bytes *text, int64_t *us)
{
    int hour;
    int minute;
    int second;

    if (!read_digits(text, 2, 23, &hour) || !skip(text, ":") || !read_digits(text, 2, 59, &minute))
        return false;
    *us += HOURS(hour) + MINUTES(minute);
    if (!skip(text, ":"))
        return true;
    if (!read_digits(text, 2, 60, &second))
        return false;
    *us += SECONDS(second);
    return !skip(text, ".,") || read_fraction(text, us);
}

static bool read_offset(struct bytes text, struct timestamp *timestamp)
{
    int hours;
    int minutes = 0;

    text = bytes_trim(text);
    timestamp->local = text.size == 0;
    if (timestamp->local || bytes_is_word(text, "Z") || bytes_is_word(text, "UTC"))
        return true;

    int sign = text.data[0] == '-' ? -1 : 1;

    if (!skip(&text, "+-") || !read_digits(&text, 2, 23, &hours))
        return false;
    if ((skip(&text, ":") || text.size > 0) && !read_digits(&text, 2, 59, &minutes))
        return false;
    timestamp->us -= sign * (HOURS(hours) + MINUTES(minutes));
    return text.size == 0;
}

bool timestamp_parse(struct bytes text, struct timestamp *timestamp, struct failure *failure)
{
    struct bytes rest = bytes_trim(text);
    const char *point = memchr(rest.data, '.', rest.size);
    struct bytes whole = {rest.data, point ? (size_t)(point - rest.data) : rest.size};
    int64_t ms;
    bool number = bytes_to_integer(whole, &ms);

    if (number && ms < SMALLEST_MS)
        return fail(failure, "looks like seconds; give Unix milliseconds or a date and time");
    if (number && !point) {
        *timestamp = (struct timestamp){MILLISECONDS(MIN(ms, LAST_WALL_US / 1000 + 1)), false};
    } else if (!read_date(&rest, &timestamp->us) || !skip(&rest, "Tt ") ||
               !read_time(&rest, &timestamp->us) || !read_offset(rest, timestamp)) {
        return fail(failure,
                    "needs whole Unix milliseconds or a real date and time, such as "
                    "2027-01-31T09:00:00Z, not '%s'",
                    printable(text).text);
    }
    if (timestamp->us < FIRST_WALL_US || timestamp->us > LAST_WALL_US)
        return fail(failure, "must be within the years 1 to 9999");
    return true;
}
