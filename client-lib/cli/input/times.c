#include "input/times.h"

#include "base/errors.h"

#define NUMBER "(?:\\d+\\.?\\d*|\\.\\d+)"
#define ISO_PART(letter) "(?:(\\d+(?:[.,]\\d+)?)" letter ")?"

static const struct unit {
    const char *const *names; /* the first is the server's */
    int64_t ms;               /* 0 if it varies */
} units[] = {
    {WORDS("y", "yr", "yrs", "year", "years"), 0},
    {WORDS("mo", "mon", "mos", "month", "months"), 0},
    {WORDS("w", "wk", "wks", "week", "weeks"), 604800000},
    {WORDS("d", "day", "days"), 86400000},
    {WORDS("h", "hr", "hrs", "hour", "hours"), 3600000},
    {WORDS("m", "min", "mins", "minute", "minutes"), 60000},
    {WORDS("s", "sec", "secs", "second", "seconds"), 1000},
    {WORDS("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"), 1},
};

struct duration {
    GString *text; /* in the server's spelling */
    double ms;
    bool varies;
    bool omits_zeroes;
};

/* Each pattern is compiled once, since an import has many lines. NULL if the text does not fit. */
static GMatchInfo *match(GRegex **regex, const char *pattern, const char *text)
{
    g_autoptr(GMatchInfo) found = NULL;

    if (!*regex)
        *regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_match(*regex, text, 0, &found) ? g_steal_pointer(&found) : NULL;
}

/* Empty if the group took no part. */
static char *group_text(const GMatchInfo *found, int group)
{
    char *text = g_match_info_fetch(found, group);

    return text ? text : g_strdup("");
}

static int group_number(const GMatchInfo *found, int group)
{
    g_autofree char *digits = group_text(found, group);

    return (int)g_ascii_strtoll(digits, NULL, 10);
}

/* In lower case and trimmed, with plain spaces and digits for those that pasting brings along. */
static char *plain(const char *text)
{
    g_autofree char *normal =
        g_utf8_validate(text, -1, NULL) ? g_utf8_normalize(text, -1, G_NORMALIZE_NFKC) : NULL;

    return g_strstrip(g_ascii_strdown(normal ? normal : text, -1));
}

static void add_part(struct duration *duration, const char *number, const struct unit *unit)
{
    double count = g_ascii_strtod(number, NULL);

    duration->ms += count * (double)unit->ms;
    duration->varies |= unit->ms == 0 && count > 0;
    if (count > 0 || (unit->ms && !duration->omits_zeroes))
        g_string_append_printf(duration->text, "%s%s", number, unit->names[0]);
}

/* ISO 8601, such as P1DT12H. Its parts are in the order of `units`. */
static bool read_iso_duration(const char *text, struct duration *duration)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) found =
        match(&regex,
              "^p(?=.)" ISO_PART("y") ISO_PART("m") ISO_PART("w")
                  ISO_PART("d") "(?:t(?=.)" ISO_PART("h") ISO_PART("m") ISO_PART("s") ")?$",
              text);

    for (int group = 1; found && group < g_match_info_get_match_count(found); group++) {
        g_autofree char *number = group_text(found, group);

        if (number[0])
            add_part(duration, g_strdelimit(number, ",", '.'), &units[group - 1]);
    }
    return found != NULL;
}

static const struct unit *unit_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_strv_contains(units[i].names, name))
            return &units[i];
    }
    return NULL;
}

/* Such as "5min", or "1 hour and 30 minutes". */
static bool read_worded_duration(const char *text, struct duration *duration)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) found =
        match(&regex, "\\G\\s*(" NUMBER ")\\s*([a-z]+)(?:,?\\s+and\\s|,)?", text);
    int end = 0;

    for (; found && g_match_info_matches(found); g_match_info_next(found, NULL)) {
        g_autofree char *number = group_text(found, 1);
        g_autofree char *name = group_text(found, 2);
        const struct unit *unit = unit_named(name);

        if (!unit)
            return false;
        add_part(duration, number, unit);
        g_match_info_fetch_pos(found, 0, NULL, &end);
    }
    return found && text[end] == '\0';
}

static bool read_duration(const char *given, struct duration *duration)
{
    g_autofree char *text = plain(given);
    size_t sign = text[0] == '-' || text[0] == '+';

    g_string_append_len(duration->text, text, (gssize)sign);
    return read_iso_duration(text + sign, duration) || read_worded_duration(text + sign, duration);
}

bool times_read_duration(const char *text, int64_t *ms)
{
    g_autoptr(GString) spelled = g_string_new("");
    struct duration duration = {.text = spelled};
    bool good = read_duration(text, &duration) && !duration.varies && spelled->str[0] != '-';

    *ms = (int64_t)MIN(duration.ms + 0.999, 3e12);
    return good && *ms > 0;
}

static char *respell_duration(const char *text, char **problem)
{
    g_autoptr(GString) spelled = g_string_new("");
    struct duration duration = {.text = spelled};

    if (!read_duration(text, &duration))
        return g_strdup(text);
    if (!duration.varies)
        return g_strdup(spelled->str);
    *problem = g_strdup("is in months or years, whose length varies; give days, such as 30d "
                        "(in ISO 8601, five minutes is PT5M)");
    return NULL;
}

/* Units stay as they are given, since on a calendar a day is not 24 hours. */
static char *respell_period(const char *text)
{
    g_autoptr(GString) spelled = g_string_new("");
    struct duration duration = {.text = spelled, .omits_zeroes = true};

    if (!read_duration(text, &duration))
        return g_strdup(text);
    return g_strdup(spelled->len ? spelled->str : "0");
}

/* Such as "1 minute, 5 minutes". A comma between digits stays, as in PT1,5H or 0,5m. */
static char *respell_durations(const char *text, char **problem)
{
    g_auto(GStrv) waits = g_regex_split_simple("(?<!\\d),|,(?!\\d)", text, G_REGEX_RAW, 0);

    for (char **wait = waits; *wait; wait++) {
        g_autofree char *given = *wait;
        char *spelled = respell_duration(g_strstrip(given), problem);

        *wait = spelled ? spelled : g_strdup("");
        if (!spelled)
            return NULL;
    }
    return g_strjoinv(",", waits);
}

/* Such as "100/5 minutes". */
static char *respell_rate(const char *text, char **problem)
{
    const char *slash = strchr(text, '/');

    if (!slash)
        return g_strdup(text);

    g_autofree char *given = plain(slash + 1);
    g_autofree char *counted = g_strconcat(unit_named(given) ? "1" : "", given, NULL);
    g_autofree char *span = respell_duration(counted, problem);

    return span ? g_strdup_printf("%.*s/%s", (int)(slash - text), text, span) : NULL;
}

/* The date that the digits make when laid out so, or NULL. `layout` has a letter for each digit. */
static GDateTime *date_laid_out(const char *digits, const char *layout)
{
    static const char letters[] = "YMDhmsf";
    int parts[sizeof letters] = {0};

    if (strlen(digits) != strlen(layout))
        return NULL;
    for (size_t i = 0; layout[i]; i++) {
        int *part = &parts[strchr(letters, layout[i]) - letters];

        *part = *part * 10 + digits[i] - '0';
    }

    int year = parts[0] + (strstr(layout, "YYYY") ? 0 : 2000);

    /* The 30th of February and 24:00 were meant as dates too, and show as the nearest real one. */
    if (year < 1970 || parts[1] < 1 || parts[1] > 12 || parts[2] > 31 || parts[3] > 24)
        return NULL;

    int days = g_date_get_days_in_month((GDateMonth)parts[1], (GDateYear)year);

    return g_date_time_new_utc(year, parts[1], MIN(parts[2], days), MIN(parts[3], 23),
                               parts[3] == 24 ? 59 : parts[4], parts[5]);
}

/* No layout has 13 digits, as the Unix milliseconds from 2001 to 2286 do. */
static char *respell_number(const char *digits, char **problem)
{
    static const char *const layouts[] = {"YYYYMMDD",       "YYYYMMDDhhmm",      "YYYYMMDDhhmmss",
                                          "DDMMYYYYhhmm",   "DDMMYYYYhhmmss",    "MMDDYYYYhhmm",
                                          "MMDDYYYYhhmmss", "YYYYMMDDhhmmssfff", "YYMMDDhhmmss"};

    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        g_autoptr(GDateTime) date = date_laid_out(digits, layouts[i]);

        if (!date || g_date_time_get_year(date) >= 2200)
            continue;

        g_autofree char *meant = g_date_time_format(date, "%FT%T");

        *problem = g_strdup_printf("is %s, which reads as a date, but a number counts Unix "
                                   "milliseconds; write it like %s, with its zone",
                                   digits, meant);
        return NULL;
    }
    return g_strdup(digits);
}

static char *respell_date(const GMatchInfo *found)
{
    enum {
        YEAR = 1,
        MONTH,
        DAY,
        HOUR,
        MINUTE,
        SECOND,
        HALF,
        OFFSET
    };
    g_autofree char *second = group_text(found, SECOND);
    g_autofree char *half = group_text(found, HALF);
    g_autofree char *offset = group_text(found, OFFSET);
    int hour = group_number(found, HOUR);

    if (half[0] && (hour < 1 || hour > 12))
        return NULL;
    if (half[0])
        hour = hour % 12 + (half[0] == 'p' ? 12 : 0);
    if (!g_date_valid_dmy((GDateDay)group_number(found, DAY),
                          (GDateMonth)group_number(found, MONTH),
                          (GDateYear)group_number(found, YEAR)))
        return NULL;
    return g_strdup_printf("%04d-%02d-%02dT%02d:%02d:%s%s", group_number(found, YEAR),
                           group_number(found, MONTH), group_number(found, DAY), hour,
                           group_number(found, MINUTE), second[0] ? second : "00",
                           g_ascii_isalpha(offset[0]) ? "Z" : offset);
}

/* Whether 01/03/2027 is in January or in March depends on who wrote it. */
static bool has_year_last(const char *text)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) found =
        match(&regex, "^(?:\\d\\d?[-/. ]+(?:\\d\\d?|[a-z]+)|[a-z]+ \\d\\d?)[-/., ]+\\d\\d", text);

    return found != NULL;
}

static char *respell_time(const char *given, char **problem)
{
    static GRegex *regex;
    g_autofree char *text = plain(given);
    const char *digits = text + (text[0] == '+');

    if (digits[0] && !digits[strspn(digits, G_CSET_DIGITS)])
        return respell_number(digits, problem);
    if (has_year_last(text)) {
        *problem = g_strdup("needs the year first, then the month and the day as numbers, as in "
                            "2027-01-31; other orders differ from country to country");
        return NULL;
    }

    /* In 2027-03-01-09:00 the end may be a time or an offset, so it is not read as either. */
    g_autoptr(GMatchInfo) found =
        match(&regex,
              "^(\\d{4})[-/.](\\d\\d?)[-/.](\\d\\d?)(?![-\\d])"
              "(?:(?:t|,?\\s+)(\\d\\d?)(?::(\\d\\d)(?::(\\d\\d(?:[.,]\\d+)?))?|(?=\\s*[ap]m))"
              "(?:\\s*([ap])m)?)?\\s*(z|utc|gmt|[-+]\\d\\d(?::?\\d\\d)?)?$",
              text);
    char *spelled = found ? respell_date(found) : NULL;

    return spelled ? spelled : g_strdup(given);
}

char *times_respell(enum field_kind kind, const char *text, char **problem)
{
    switch (kind) {
    case FIELD_DURATION:
        return respell_duration(text, problem);
    case FIELD_DURATIONS:
        return respell_durations(text, problem);
    case FIELD_PERIOD:
        return respell_period(text);
    case FIELD_TIME:
        return respell_time(text, problem);
    case FIELD_RATE:
        return respell_rate(text, problem);
    default:
        return g_strdup(text);
    }
}

/* From libc, since GTimeZone misreads zones whose winter time is the exception, as Ireland's is. */
static long local_offset(time_t instant)
{
    struct tm parts = {0};

    localtime_r(&instant, &parts);
    return parts.tm_gmtoff;
}

/* As in the server, a time that repeats is its first, and one that is skipped is the gap's end. */
static time_t local_instant(time_t on_the_clock)
{
    long before = local_offset(on_the_clock - 86400);
    long after = local_offset(on_the_clock + 86400);
    time_t instant = on_the_clock - after;

    if (local_offset(on_the_clock - before) == before)
        return on_the_clock - before;
    while (instant < on_the_clock - before && local_offset(instant) != after)
        instant++;
    return instant;
}

char *times_make_local(enum field_kind kind, const char *spelled)
{
    static GRegex *regex;

    if (kind != FIELD_TIME)
        return NULL;

    g_autoptr(GMatchInfo) found = match(&regex, "^([-\\d]+T[:\\d]+)([.,]\\d+)?$", spelled);

    if (!found)
        return NULL;

    g_autofree char *whole_seconds = group_text(found, 1);
    g_autofree char *fraction = group_text(found, 2);
    g_autofree char *format = g_strconcat("%FT%T", fraction, "%:z", NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) on_the_clock = g_date_time_new_from_iso8601(whole_seconds, utc);

    if (!on_the_clock)
        return NULL;

    time_t instant = local_instant(g_date_time_to_unix(on_the_clock));
    g_autoptr(GTimeZone) zone = g_time_zone_new_offset((gint32)local_offset(instant));
    g_autoptr(GDateTime) in_utc = g_date_time_new_from_unix_utc(instant);
    g_autoptr(GDateTime) local = in_utc ? g_date_time_to_timezone(in_utc, zone) : NULL;

    return local ? g_date_time_format(local, format) : NULL;
}

bool times_read_option(const char *name, const char *text, int64_t *ms)
{
    return !text || times_read_duration(text, ms) ||
           complain(EXIT_OK,
                    "%s needs a duration above zero with a unit, such as 30s, 1h30m or '5 minutes'",
                    name);
}
