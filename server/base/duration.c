#include "base/duration.h"

#include <glib.h>
#include <inttypes.h>

/* Fractions are kept in this many parts of one, so that 0.1s + 0.2s is exactly 300ms. */
#define PARTS INT64_C(1000000000000000000)

#define LONGEST_MS (LONGEST_DURATION_US / 1000)

struct decimal {
    int64_t whole;
    int64_t parts;
};

static const struct unit {
    const char *name;
    int64_t us;
} units[] = {{"w", DAYS(7)},    {"d", DAYS(1)},    {"h", HOURS(1)},
             {"m", MINUTES(1)}, {"s", SECONDS(1)}, {"ms", MILLISECONDS(1)}};

static bool starts_with_digit(struct bytes text)
{
    return text.size > 0 && g_ascii_isdigit(text.data[0]);
}

/* One that is far too large is read as merely too large. */
static bool read_number(struct bytes *text, struct decimal *number)
{
    bool any = false;

    *number = (struct decimal){0};
    for (; starts_with_digit(*text); *text = bytes_after(*text, 1), any = true)
        number->whole = MIN(number->whole * 10 + (text->data[0] - '0'), LONGEST_DURATION_US);
    if (text->size > 0 && text->data[0] == '.') {
        int64_t worth = PARTS;

        for (*text = bytes_after(*text, 1); starts_with_digit(*text); any = true) {
            worth /= 10;
            number->parts += worth ? worth * (text->data[0] - '0') : text->data[0] != '0';
            *text = bytes_after(*text, 1);
        }
    }
    return any;
}

static int64_t rounded_up(struct decimal number)
{
    return number.whole + (number.parts > 0);
}

/* Adds a number of units to a total of milliseconds. False if that becomes too long. */
static bool add_units(struct decimal *total, struct decimal number, int64_t ms)
{
    if (__builtin_mul_overflow(number.whole, ms, &number.whole) || number.whole > LONGEST_MS)
        return false;
    total->whole += number.whole;
    if (number.parts > 0) {
        __int128 parts = total->parts + (__int128)number.parts * ms;

        total->whole += (int64_t)(parts / PARTS);
        total->parts = (int64_t)(parts % PARTS);
    }
    return rounded_up(*total) <= LONGEST_MS;
}

static struct bytes read_letters(struct bytes *text)
{
    *text = bytes_trim(*text);

    struct bytes letters = {text->data, 0};

    while (letters.size < text->size && g_ascii_isalpha(text->data[letters.size]))
        letters.size++;
    *text = bytes_trim(bytes_after(*text, letters.size));
    return letters;
}

static int64_t unit_ms(struct bytes name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (bytes_is_word(name, units[i].name))
            return units[i].us / 1000;
    }
    return 0;
}

static bool fail_as_no_duration(struct failure *failure, struct bytes text)
{
    return fail(failure, "needs a duration in ms, s, m, h, d or w, such as 1h30m, not '%s'",
                printable(text).text);
}

bool duration_parse(struct bytes text, int64_t *duration_us, struct failure *failure)
{
    struct bytes rest = bytes_trim(text);
    bool negative = rest.size > 0 && rest.data[0] == '-';
    struct decimal total = {0};

    if (negative || (rest.size > 0 && rest.data[0] == '+'))
        rest = bytes_after(rest, 1);
    do {
        struct decimal number;

        if (!read_number(&rest, &number))
            return fail_as_no_duration(failure, text);

        struct bytes name = read_letters(&rest);
        int64_t ms = unit_ms(name);

        if (name.size == 0 && rest.size == 0 && rounded_up(number) + rounded_up(total) == 0)
            break;
        if (name.size == 0 && rest.size == 0)
            return fail(failure, "needs a unit, such as 5s or 5ms");
        if (ms == 0)
            return fail_as_no_duration(failure, text);
        if (!add_units(&total, number, ms))
            return fail(failure, "must be at most 100 years");
    } while (rest.size > 0);

    int64_t us = MILLISECONDS(rounded_up(total));

    *duration_us = negative ? -us : us;
    return true;
}

size_t duration_parse_steps(struct bytes text, int64_t steps_us[STEPS_MAX], struct failure *failure)
{
    size_t count = 0;

    for (size_t start = 0, end; start <= text.size; start = end + 1, count++) {
        const char *comma = memchr(text.data + start, ',', text.size - start);

        end = comma ? (size_t)(comma - text.data) : text.size;
        if (count == STEPS_MAX || text.size > STEPS_MAX_BYTES || end - start == text.size)
            return fail(failure, "takes a list of 2 to %d waits, in at most %d bytes", STEPS_MAX,
                        STEPS_MAX_BYTES);
        if (!duration_parse((struct bytes){text.data + start, end - start}, &steps_us[count],
                            failure))
            return fail_within(failure, "has a list, whose wait %zu ", count + 1);
        if (steps_us[count] < 0)
            return fail(failure, "must not be negative");
    }
    return count;
}

struct duration_text duration_format(int64_t duration_us)
{
    struct duration_text result = {"0"};
    int64_t rest_us = ABS(duration_us);
    size_t used = 0;

    if (duration_us <= -MILLISECONDS(1))
        result.text[used++] = '-';
    /* From days down: 10d reads better than 1w3d. */
    for (size_t i = 1; i < G_N_ELEMENTS(units); i++) {
        if (rest_us >= units[i].us)
            used += (size_t)g_snprintf(result.text + used, sizeof result.text - used,
                                       "%" PRId64 "%s", rest_us / units[i].us, units[i].name);
        rest_us %= units[i].us;
    }
    return result;
}
