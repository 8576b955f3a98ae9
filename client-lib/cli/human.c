#include "human.h"

#include <inttypes.h>
#include <unistd.h>

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};

char *human_text(delayq_bytes bytes, size_t most)
{
    GString *text = g_string_new("");
    size_t at = 0;

    for (; at < bytes.size && most > 0; most--) {
        gunichar letter = g_utf8_get_char_validated(bytes.data + at, (gssize)(bytes.size - at));

        if (g_unichar_validate(letter) && g_unichar_isprint(letter)) {
            g_string_append_unichar(text, letter);
            at += (size_t)g_unichar_to_utf8(letter, NULL);
        } else if (bytes.data[at++] == '\n') {
            g_string_append(text, "\\n");
        } else {
            g_string_append_printf(text, "\\x%02x", (unsigned char)bytes.data[at - 1]);
        }
    }
    return g_string_free(g_string_append(text, at < bytes.size ? "..." : ""), false);
}

char *human_duration(int64_t ms, bool rough)
{
    GString *text = g_string_new(ms < 0 ? "-" : ms == 0 ? "0" : "");
    size_t end = G_N_ELEMENTS(units);

    ms = ABS(ms);
    for (size_t i = 0; i < end; ms %= units[i++].ms) {
        if (ms < units[i].ms)
            continue;
        g_string_append_printf(text, "%" PRId64 "%s", ms / units[i].ms, units[i].name);
        if (rough)
            end = MIN(end, i + (units[i].ms == 1000 ? 1 : 2));
    }
    return g_string_free(text, false);
}

/* By libc, since GTimeZone puts Ireland's winters two hours out. */
static char *local_date(int64_t time_ms, bool in_full)
{
    struct tm parts;
    char date[64];

    if (!localtime_r(&(time_t){time_ms / 1000}, &parts) ||
        !strftime(date, sizeof date, in_full ? "%a %F %T %Z" : "%F %T", &parts))
        return g_strdup_printf("%" PRId64, time_ms);
    return g_strdup(date);
}

char *human_time_as(int64_t time_ms, bool in_full)
{
    g_autofree char *date = local_date(time_ms, in_full);
    int64_t ahead_ms = time_ms - g_get_real_time() / 1000;
    g_autofree char *distance = human_duration(ABS(ahead_ms), true);

    if (ABS(ahead_ms) < 1000)
        return g_strdup_printf("%s (now)", date);
    return g_strdup_printf(ahead_ms > 0 ? "%s (in %s)" : "%s (%s ago)", date, distance);
}

char *human_time(int64_t time_ms)
{
    return human_time_as(time_ms, false);
}

char *human_field(const delayq_reply *map, const char *name, size_t most)
{
    const delayq_reply *value = delayq_reply_field(map, name);
    int64_t number = delayq_reply_number(value);

    name += g_str_has_prefix(name, "next-") ? strlen("next-") : 0;
    if (!delayq_reply_is_number(value))
        return value ? human_text(delayq_reply_text(value), most) : g_strdup("-");
    if (g_strv_contains(WORDS("due", "created", "at", "until", "slot", "last-success", "last-slot",
                              "last-failure", "ready-at", "ended", "taken", "lease-until"),
                        name))
        return human_time(number);
    if (g_strv_contains(WORDS("remaining", "lag", "lease", "backoff", "maxlate", "keep", "every"),
                        name))
        return human_duration(number, g_strv_contains(WORDS("remaining", "lag"), name));
    if (g_strv_contains(WORDS("catchup", "stoponfail", "paused"), name))
        return g_strdup(number ? "yes" : "no");
    return number == -1 && strcmp(name, "attempts") == 0 ? g_strdup("unlimited")
                                                         : g_strdup_printf("%" PRId64, number);
}

static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text = g_utf8_next_char(text))
        width += g_unichar_iszerowidth(g_utf8_get_char(text)) ? 0
                 : g_unichar_iswide(g_utf8_get_char(text))    ? 2
                                                              : 1;
    return width;
}

void human_print_table(const GPtrArray *cells, size_t columns)
{
    size_t *widths = g_new0(size_t, columns);

    for (size_t i = 0; i < cells->len; i++)
        widths[i % columns] = MAX(widths[i % columns], width_of(cells->pdata[i]));
    for (size_t i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];

        if (i % columns == columns - 1)
            puts(cell);
        else
            printf("%s%*s", cell, (int)(widths[i % columns] - width_of(cell)) + 2, "");
    }
    g_free(widths);
}

static int64_t progress_shown_us;

void human_show_progress(const char *verb, int64_t jobs)
{
    if (g_get_monotonic_time() - progress_shown_us < G_USEC_PER_SEC / 5 || !isatty(STDERR_FILENO))
        return;
    progress_shown_us = g_get_monotonic_time();
    fprintf(stderr, "\r%s: %" PRId64 " jobs", verb, jobs);
}

void human_end_progress(void)
{
    if (progress_shown_us)
        fputs("\r\033[K", stderr);
    progress_shown_us = 0;
}
