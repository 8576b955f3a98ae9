/* From the text of a cron expression to its sets of bits. */
#include "cron/pattern.h"

#include <glib.h>

static const char *const month_names[] = {"january",  "february", "march",  "april",     "may",
                                          "june",     "july",     "august", "september", "october",
                                          "november", "december", NULL};
static const char *const day_names[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                        "thursday", "friday", "saturday", NULL};

static const struct field {
    const char *name;
    int least;
    int most;
    const char *const *names;
} fields[CRON_FIELDS] = {
    {"second", 0, 59, NULL},       {"minute", 0, 59, NULL},       {"hour", 0, 23, NULL},
    {"day of month", 1, 31, NULL}, {"month", 1, 12, month_names}, {"day of week", 0, 7, day_names},
};

static const char *const shorthands[][2] = {
    {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
};

/* Cuts `text` at the first `mark`, and returns what followed it: absent if there is no mark. */
static struct bytes cut(struct bytes *text, char mark)
{
    const char *at = memchr(text->data, mark, text->size);

    if (!at)
        return NO_BYTES;

    struct bytes rest = bytes_after(*text, (size_t)(at - text->data) + 1);

    text->size -= rest.size + 1;
    return rest;
}

static bool read_number(struct bytes text, int least, int most, int *value)
{
    int64_t number;

    if (!bytes_to_integer(text, &number) || !g_ascii_isdigit(text.data[0]) || number < least ||
        number > most)
        return false;
    *value = (int)number;
    return true;
}

static bool read_value(const struct field *field, struct bytes text, int *value,
                       struct failure *failure)
{
    for (int i = 0; field->names && field->names[i]; i++) {
        if (bytes_is_word(text, field->names[i]) ||
            (text.size == 3 && g_ascii_strncasecmp(text.data, field->names[i], 3) == 0)) {
            *value = field->least + i;
            return true;
        }
    }
    return read_number(text, field->least, field->most, value) ||
           fail(failure, "'%s' is not %sfrom %d to %d", printable(text).text,
                field->names ? "a name or " : "", field->least, field->most);
}

static bool read_range(struct cron *cron, enum cron_field which, struct bytes text,
                       struct failure *failure)
{
    const struct field *field = &fields[which];
    struct bytes step_text = cut(&text, '/');
    struct bytes last_text = cut(&text, '-');
    bool is_day = which == CRON_DAY || which == CRON_WEEKDAY;
    bool any =
        !last_text.data && (bytes_is_word(text, "*") || (is_day && bytes_is_word(text, "?")));
    int first = field->least;
    int last = field->most;
    int step = 1;

    if (step_text.data && !read_number(step_text, 1, field->most + 1, &step))
        return fail(failure, "the step '%s' is not from 1 to %d", printable(step_text).text,
                    field->most + 1);
    if ((!any && !read_value(field, text, &first, failure)) ||
        (last_text.data && !read_value(field, last_text, &last, failure)))
        return false;
    if (!any && !last_text.data && !step_text.data)
        last = first;
    if (which == CRON_WEEKDAY && first > 0 && last == 0 && last_text.data &&
        g_ascii_isalpha(last_text.data[0]))
        last = 7; /* fri-sun */

    /* Sunday has two numbers, and is still one step of a range that wraps. */
    int cycle = which == CRON_WEEKDAY ? 7 : field->most - field->least + 1;

    if (last < first) {
        last += cycle;
        cron->extended = true;
    }
    for (int value = first; value <= last; value += step)
        cron->allowed[which] |= (uint64_t)1 << (field->least + (value - field->least) % cycle);
    return true;
}

static bool starts_with(struct bytes text, const char *word)
{
    return bytes_is_word((struct bytes){text.data, MIN(text.size, strlen(word))}, word);
}

static bool ends_with(struct bytes text, char capital)
{
    return text.size > 0 && g_ascii_toupper(text.data[text.size - 1]) == capital;
}

static bool read_day_item(struct cron *cron, struct bytes text, struct failure *failure)
{
    int number = 0;

    if (bytes_is_word(text, "L")) {
        cron->before_last |= 1;
        return true;
    }
    if (starts_with(text, "L-")) {
        if (!read_number(bytes_after(text, 2), 0, 30, &number))
            return fail(failure, "'%s' after L- is not from 0 to 30",
                        printable(bytes_after(text, 2)).text);
        cron->before_last |= (uint32_t)1 << number;
    } else if (ends_with(text, 'W')) {
        text.size--;
        if (!bytes_is_word(text, "L") && !read_number(text, 1, 31, &number))
            return fail(failure, "'%s' before W is not L or one day from 1 to 31",
                        printable(text).text);
        cron->nearest_weekdays |= (uint32_t)1 << number;
    } else {
        return read_range(cron, CRON_DAY, text, failure);
    }
    cron->extended = true;
    return true;
}

static bool read_weekday_item(struct cron *cron, struct bytes text, struct failure *failure)
{
    struct bytes nth_text = cut(&text, '#');
    bool last = !nth_text.data && text.size > 1 && ends_with(text, 'L');
    int weekday = 0;
    int nth;

    if (starts_with(text, "L") &&
        read_value(&fields[CRON_WEEKDAY], bytes_after(text, 1), &weekday, failure))
        return fail(failure, "for the month's last %s write %dL, not '%s'", day_names[weekday % 7],
                    weekday, printable(text).text);
    if (!nth_text.data && !last)
        return read_range(cron, CRON_WEEKDAY, text, failure);
    text.size -= last;
    if (!read_value(&fields[CRON_WEEKDAY], text, &weekday, failure))
        return false;
    if (last)
        cron->last_weekdays |= (uint8_t)(1 << (weekday % 7));
    else if (read_number(nth_text, 1, 5, &nth))
        cron->nth_weekdays |= (uint64_t)1 << (7 * (nth - 1) + weekday % 7);
    else
        return fail(failure, "'%s' after # is not from 1 to 5", printable(nth_text).text);
    return true;
}

static bool read_item(struct cron *cron, enum cron_field which, struct bytes text,
                      struct failure *failure)
{
    if (bytes_is_word(text, "H") || starts_with(text, "H/") || starts_with(text, "H("))
        return fail(failure, "there is no H; write a fixed time, and add the option SPREAD to "
                             "give each job its own offset");
    if (which == CRON_WEEKDAY)
        return read_weekday_item(cron, text, failure);
    if (which == CRON_DAY)
        return read_day_item(cron, text, failure);
    return read_range(cron, which, text, failure);
}

static bool read_field(struct cron *cron, enum cron_field which, struct bytes list,
                       struct failure *failure)
{
    while (list.data) {
        struct bytes item = list;

        list = cut(&item, ',');
        if (!read_item(cron, which, item, failure))
            return fail_within(failure,
                               "bad %s field in the cron expression: ", fields[which].name);
    }
    return true;
}

/* Returns how many words there are, and keeps as many as there can be fields, and one more. */
static size_t split(struct bytes text, struct bytes *words)
{
    size_t count = 0;

    for (; text.size > 0; count++) {
        struct bytes word = {text.data, 0};

        while (word.size < text.size && !g_ascii_isspace(text.data[word.size]))
            word.size++;
        if (count <= CRON_FIELDS)
            words[count] = word;
        text = bytes_trim(bytes_after(text, word.size));
    }
    return count;
}

static bool is_open(struct bytes field)
{
    return field.data[0] == '*' || field.data[0] == '?';
}

/*
 * Whether the words end with a year, as in Quartz's seven fields or EventBridge's six. The six have
 * a ? where an expression with seconds has its hour or its month.
 */
static bool has_year(const struct bytes *words, size_t count)
{
    if (count != CRON_FIELDS && count != CRON_FIELDS + 1)
        return false;

    struct bytes last = words[count - 1];

    if (bytes_match(last, bytes_of("[12][0-9][0-9][0-9]*")))
        return true;
    return is_open(last) && (count > CRON_FIELDS || bytes_is_word(words[CRON_HOUR], "?") ||
                             bytes_is_word(words[CRON_MONTH], "?"));
}

static bool read_fields(struct cron *cron, const struct bytes *words, struct failure *failure)
{
    *cron = (struct cron){.either_day = !is_open(words[CRON_DAY]) && !is_open(words[CRON_WEEKDAY]),
                          .fixed_time = !is_open(words[CRON_MINUTE]) && !is_open(words[CRON_HOUR])};
    for (enum cron_field which = 0; which < CRON_FIELDS; which++) {
        if (!read_field(cron, which, words[which], failure))
            return false;
    }
    return true;
}

bool pattern_parse(struct cron *cron, struct bytes text, struct failure *failure)
{
    struct bytes with_seconds[1 + CRON_FIELDS + 1] = {bytes_of("0")};

    text = bytes_trim(text);
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++) {
        if (bytes_is_word(text, shorthands[i][0]))
            text = bytes_of(shorthands[i][1]);
    }
    if (starts_with(text, "@every"))
        return fail(failure, "there is no @every; in place of CRON, write the option EVERY with "
                             "the period, such as EVERY 1h30m");
    if (text.size > 0 && text.data[0] == '@')
        return fail(failure,
                    "unknown cron expression '%s'; there are @hourly, @daily, @midnight, "
                    "@weekly, @monthly, @yearly and @annually",
                    printable(text).text);

    size_t count = split(text, with_seconds + 1);
    bool fits = count == CRON_FIELDS || count == CRON_FIELDS - 1;

    if (fits && read_fields(cron, with_seconds + (count == CRON_FIELDS), failure))
        return true;
    if (has_year(with_seconds + 1, count))
        return fail(failure, "a cron expression has no year field; leave it out, end the schedule "
                             "with UNTIL, and write weekdays by name, since Quartz counts Sunday "
                             "as 1");
    if (!fits)
        fail(failure,
             "a cron expression is one quoted argument of five fields, or six with "
             "seconds first; '%s' has %zu",
             printable(text).text, count);
    return false;
}
