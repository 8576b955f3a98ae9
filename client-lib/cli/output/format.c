#include "output/format.h"

#include "base/fields.h"

#include <inttypes.h>

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};

char *format_text(delayq_bytes bytes, size_t most)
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

char *format_ends(delayq_bytes bytes, size_t most)
{
    while (bytes.size > 0 && bytes.data[bytes.size - 1] == '\n')
        bytes.size--;

    g_autofree char *whole = format_text(bytes, SIZE_MAX);
    glong length = g_utf8_strlen(whole, -1);

    if ((size_t)length <= most)
        return g_steal_pointer(&whole);

    glong kept_first = (glong)most * 2 / 5;
    g_autofree char *start = g_utf8_substring(whole, 0, kept_first);

    return g_strconcat(start, "...",
                       g_utf8_offset_to_pointer(whole, length - (glong)most + kept_first), NULL);
}

char *format_name(delayq_bytes name)
{
    GString *text = g_string_new(name.size ? "" : "\"\"");

    for (size_t at = 0; at < name.size;) {
        gunichar letter = g_utf8_get_char_validated(name.data + at, (gssize)(name.size - at));
        bool is_plain = g_unichar_validate(letter) && g_unichar_isprint(letter);
        size_t end = at + (is_plain ? (size_t)g_unichar_to_utf8(letter, NULL) : 1);

        if (is_plain && g_unichar_isspace(letter))
            is_plain = at > 0 && end < name.size;
        else if (letter == '\\')
            is_plain = end == name.size || name.data[end] != 'x';
        else if (letter == '"')
            is_plain = name.size != 2 || name.data[0] != name.data[1];
        for (; at < end; at++)
            g_string_append_printf(text, is_plain ? "%c" : "\\x%02x", (unsigned char)name.data[at]);
    }
    return g_string_free(text, false);
}

char *format_duration(int64_t ms, bool rough)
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
static char *date_by(struct tm *(*split)(const time_t *, struct tm *), int64_t time_ms,
                     bool in_full)
{
    struct tm parts;
    char date[64];

    if (!split(&(time_t){time_ms / 1000}, &parts) ||
        !strftime(date, sizeof date, in_full ? "%a %F %T %Z" : "%F %T", &parts))
        return g_strdup_printf("%" PRId64, time_ms);
    return g_strdup(date);
}

char *format_date(int64_t time_ms)
{
    return date_by(localtime_r, time_ms, true);
}

char *format_time_as(int64_t time_ms, bool in_full)
{
    g_autofree char *date = date_by(localtime_r, time_ms, in_full);
    int64_t ahead_ms = time_ms - g_get_real_time() / 1000;

    /* What was set a moment ago for 1s is a little less ahead by now. */
    if (ahead_ms > 0)
        ahead_ms = (ahead_ms + 500) / 1000 * 1000;

    g_autofree char *distance = format_duration(ABS(ahead_ms), true);

    if (ABS(ahead_ms) < 1000)
        return g_strdup_printf("%s (now)", date);
    return g_strdup_printf(ahead_ms > 0 ? "%s (in %s)" : "%s (%s ago)", date, distance);
}

char *format_time(int64_t time_ms)
{
    return format_time_as(time_ms, false);
}

char *format_field(const delayq_reply *map, const char *name, size_t most)
{
    const delayq_reply *value = delayq_reply_field(map, name);
    int64_t number = delayq_reply_number(value);
    enum field_kind kind = fields_kind_in_map(NULL, name);

    name += g_str_has_prefix(name, REPLACEMENT_PREFIX) ? strlen(REPLACEMENT_PREFIX) : 0;
    if (value && !delayq_reply_is_number(value) &&
        g_strv_contains(WORDS("queue", "id", "group", "open"), name))
        return format_name(delayq_reply_text(value));
    if (!delayq_reply_is_number(value))
        return value ? format_text(delayq_reply_text(value), most) : g_strdup("-");
    if (strcmp(name, "local-at") == 0)
        return date_by(gmtime_r, number, false);
    if (kind == FIELD_TIME || g_strv_contains(WORDS("at", "until"), name))
        return format_time(number);
    if (kind == FIELD_DURATION ||
        g_strv_contains(WORDS("lease", "backoff", "maxlate", "keep", "every", "maxwait", "spread"),
                        name))
        return format_duration(number, g_strv_contains(WORDS("remaining", "lag", "oldest"), name));
    if (kind == FIELD_FLAG || g_strv_contains(WORDS("catchup", "stoponfail"), name))
        return g_strdup(number ? "yes" : "no");
    return number == -1 && strcmp(name, "attempts") == 0 ? g_strdup("unlimited")
                                                         : g_strdup_printf("%" PRId64, number);
}

char *format_run_length(const delayq_reply *entry)
{
    int64_t ms = delayq_reply_number(delayq_reply_field(entry, "ended")) -
                 delayq_reply_number(delayq_reply_field(entry, "taken"));

    return ms > 0 ? format_duration(ms, true) : g_strdup("0ms");
}

bool job_has_recovered(const delayq_reply *job)
{
    const char *now = delayq_reply_text(delayq_reply_field(job, "state")).data;
    const delayq_reply *success = delayq_reply_field(job, "last-success");
    bool done = g_strcmp0(now, "done") == 0;
    int64_t failed_attempts =
        delayq_reply_number(delayq_reply_field(job, "attempt")) - (g_strcmp0(now, "leased") == 0);

    if (!delayq_reply_field(job, "runs"))
        return done;
    return success && (done || failed_attempts <= 0) &&
           delayq_reply_number(success) >=
               delayq_reply_number(delayq_reply_field(job, "last-failure"));
}
