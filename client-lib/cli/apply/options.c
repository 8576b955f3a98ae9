#include "apply/options.h"

#include "input/times.h"
#include "input/zones.h"
#include "output/format.h"

#include <inttypes.h>

delayq_bytes options_get(const json_t *options, const char *name)
{
    const json_t *value = json_object_get(options, name);

    return delayq_buf(json_string_value(value), json_string_length(value));
}

void options_put(json_t *options, const char *name, delayq_bytes value)
{
    json_object_set_new_nocheck(options, name,
                                json_stringn_nocheck(value.data ? value.data : "", value.size));
}

/* Takes over the text. */
static void put_text(json_t *options, const char *name, char *text)
{
    options_put(options, name, delayq_str(text));
    g_free(text);
}

static void drop_if(json_t *options, const char *name, const char *value)
{
    delayq_bytes present = options_get(options, name);

    if (present.data && present.size == strlen(value) && strcmp(present.data, value) == 0)
        json_object_del(options, name);
}

json_t *options_of_reply(const delayq_reply *map)
{
    json_t *options = json_object();

    for (size_t i = 0; i < delayq_reply_count(map); i += 2) {
        const char *name = delayq_reply_text(delayq_reply_item(map, i)).data;
        const delayq_reply *value = delayq_reply_item(map, i + 1);

        if (name && delayq_reply_is_number(value))
            put_text(options, name, g_strdup_printf("%" PRId64, delayq_reply_number(value)));
        else if (name && value)
            options_put(options, name, delayq_reply_text(value));
    }
    return options;
}

static delayq_bytes get_affixed(const json_t *map, const char *prefix, const char *name,
                                const char *suffix)
{
    g_autofree char *whole = g_strconcat(prefix, name, suffix, NULL);

    return options_get(map, whole);
}

static void take_field(json_t *options, const json_t *map, const char *prefix,
                       const struct field *field)
{
    delayq_bytes steps = get_affixed(map, prefix, field->name, "-steps");
    delayq_bytes value = steps.data ? steps : get_affixed(map, prefix, field->name, "");

    if (!value.data || (field->kind == FIELD_FLAG && strcmp(value.data, "0") == 0))
        return;
    if (field_is_length(field->kind) && !value.data[strspn(value.data, G_CSET_DIGITS)])
        put_text(options, field->name, g_strconcat(value.data, "ms", NULL));
    else
        options_put(options, field->name, value);
}

json_t *options_in_map(const json_t *map, const char *prefix, const struct fields *fields)
{
    json_t *options = json_object();

    for (size_t i = 0; i < fields->count; i++)
        take_field(options, map, prefix, &fields->items[i]);
    if (g_strcmp0(options_get(options, "attempts").data, "-1") == 0)
        options_put(options, "attempts", delayq_str("unlimited"));
    return options;
}

/* With a plain EVERY, a zone only says how to read the times. */
static void drop_idle_zone(json_t *options)
{
    if (!json_object_get(options, "cron") && !json_object_get(options, "calendar"))
        json_object_del(options, "tz");
}

json_t *options_of_job(const json_t *map, const struct fields *fields)
{
    const char *prefix = json_object_get(map, REPLACEMENT_PREFIX "due") ? REPLACEMENT_PREFIX : "";
    json_t *options = options_in_map(map, prefix, fields);
    delayq_bytes moves_to = get_affixed(map, prefix, "moves-to", "");

    options_put(options, "payload", get_affixed(map, prefix, "payload", ""));
    if (moves_to.data)
        options_put(options, "group", moves_to);
    if (json_object_get(options, "calendar")) {
        options_put(options, "every", options_get(options, "calendar"));
        options_put(options, "calendar", delayq_str("1"));
    }
    drop_idle_zone(options);
    return options;
}

bool options_are_periodic(const json_t *options)
{
    return json_object_get(options, "every") || json_object_get(options, "cron");
}

bool options_read_time(const char *text, int64_t *time_ms)
{
    g_autoptr(GDateTime) date = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;

    if (!date)
        return text && g_ascii_string_to_signed(text, 10, 0, INT64_MAX, time_ms, NULL);
    *time_ms = g_date_time_to_unix(date) * 1000 + g_date_time_get_microsecond(date) / 1000;
    return true;
}

void options_put_time(json_t *options, const char *name, int64_t time_ms)
{
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(time_ms / 1000);
    g_autoptr(GDateTime) date = second ? g_date_time_add(second, time_ms % 1000 * 1000) : NULL;

    put_text(options, name,
             date ? g_date_time_format_iso8601(date) : g_strdup_printf("%" PRId64, time_ms));
}

static char *normal_number(const char *text)
{
    g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
    gint64 number;

    return g_ascii_string_to_signed(word, 10, INT64_MIN, INT64_MAX, &number, NULL)
               ? g_strdup_printf("%" PRId64, number)
               : g_steal_pointer(&word);
}

static char *normal_duration(const char *text)
{
    int64_t ms;

    if (times_read_duration(text, &ms))
        return format_duration(ms, false);
    return g_ascii_isdigit(text[0]) && !strpbrk(text, "123456789") ? g_strdup("0")
                                                                   : normal_number(text);
}

/* A list of waits, or a rate's count and span. */
static char *normal_parts(const char *text, const char *separator)
{
    g_auto(GStrv) parts = g_strsplit(text, separator, -1);

    for (char **part = parts; *part; part++) {
        g_autofree char *given = *part;

        *part = normal_duration(given);
    }
    return g_strjoinv(separator, parts);
}

json_t *options_normalise(const json_t *options, const struct fields *fields)
{
    json_t *copy = json_copy((json_t *)options);
    const char *name;
    const json_t *value;

    json_object_foreach((json_t *)options, name, value)
    {
        const char *text = json_string_value(value);
        enum field_kind kind = fields_kind(fields, name);
        int64_t time_ms;

        if (kind == FIELD_PERIOD && json_object_get(options, "calendar"))
            options_put(copy, name, delayq_str(text + strspn(text, "+0")));
        else if (field_is_length(kind) || kind == FIELD_RATE)
            put_text(copy, name, normal_parts(text, kind == FIELD_RATE ? "/" : ","));
        else if (kind == FIELD_NUMBER || g_strv_contains(WORDS("from", "ordered"), name))
            put_text(copy, name, normal_number(text));
        else if (kind == FIELD_TIME && options_read_time(text, &time_ms))
            options_put_time(copy, name, time_ms);
    }
    return copy;
}

/* The server keeps a zone that stands in front of the expression as the job's. */
static void normalise_cron(json_t *options)
{
    static GRegex *spaces;
    const char *text = options_get(options, "cron").data;
    g_autofree char *zone = zone_in_front(text, &text);

    if (!text)
        return;
    if (!spaces)
        spaces = g_regex_new("\\s+", G_REGEX_RAW, 0, NULL);
    if (zone)
        options_put(options, "tz", delayq_str(zone));
    put_text(options, "cron",
             g_strstrip(g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL)));
}

json_t *options_normalise_job(const json_t *options, const struct fields *fields)
{
    json_t *copy = options_normalise(options, fields);

    /* These say how a job starts, and are no part of what it is. */
    for (const char *const *name = WORDS("id", "delay", "paused"); *name; name++)
        json_object_del(copy, *name);
    normalise_cron(copy);
    drop_idle_zone(copy);
    if (json_object_get(copy, "cron") && !json_object_get(copy, "tz"))
        options_put(copy, "tz", delayq_str("UTC"));
    drop_if(copy, "priority", "0");
    drop_if(copy, "from", "due");
    drop_if(copy, "group", "");
    return copy;
}
