#include "command/map.h"

#include "base/duration.h"
#include "core/options.h"
#include "core/rate.h"
#include "request/payload_reply.h"

#include <inttypes.h>

struct map map_begin(struct reply *reply, struct now now)
{
    return (struct map){
        .reply = reply, .now = now, .excerpt_bytes = SIZE_MAX, .mark = reply_mark(reply)};
}

void map_end(struct map *map)
{
    reply_close_map(map->reply, map->mark, map->pairs);
}

static void put_prefixed_name(struct map *map, const char *name)
{
    char prefixed[32];

    g_strlcpy(prefixed, map->prefix, sizeof prefixed);
    g_strlcat(prefixed, name, sizeof prefixed);
    reply_text(map->reply, prefixed);
}

static inline void put_name(struct map *map, const char *name)
{
    map->pairs++;
    if (map->prefix)
        put_prefixed_name(map, name);
    else
        reply_bytes(map->reply, bytes_of(name));
}

void map_put_bytes(struct map *map, const char *name, struct bytes bytes)
{
    put_name(map, name);
    reply_bytes(map->reply, bytes);
}

void map_put_text(struct map *map, const char *name, const char *text)
{
    put_name(map, name);
    reply_text(map->reply, text);
}

void map_put_number(struct map *map, const char *name, bool applies, int64_t number)
{
    put_name(map, name);
    if (applies)
        reply_integer(map->reply, number);
    else
        reply_null(map->reply);
}

void map_put_seconds(struct map *map, const char *name, int64_t ms)
{
    put_name(map, name);
    reply_double(map->reply, (double)ms / 1000);
}

void map_put_wall(struct map *map, const char *name, bool applies, struct wall time)
{
    map_put_number(map, name, applies && time.us != NEVER_US, floor_ms(time.us));
}

void map_put_instant(struct map *map, const char *name, bool applies, struct instant instant)
{
    applies &= instant.us != NEVER_US;
    map_put_number(map, name, applies, applies ? instant_ms(instant, map->now) : 0);
}

static void put_size_if_cut(struct map *map, const char *name, size_t size)
{
    if (size > map->excerpt_bytes) {
        g_autofree char *field = g_strconcat(name, "-bytes", NULL);

        map_put_number(map, field, true, (int64_t)size);
    }
}

void map_put_excerpt(struct map *map, const char *name, struct bytes bytes)
{
    map_put_bytes(map, name, (struct bytes){bytes.data, MIN(bytes.size, map->excerpt_bytes)});
    put_size_if_cut(map, name, bytes.size);
}

void map_put_payload(struct map *map, const struct job *job)
{
    put_name(map, "payload");
    if (!job) {
        reply_null(map->reply);
        return;
    }
    payload_reply(map->reply, job, map->excerpt_bytes);
    put_size_if_cut(map, "payload", job->payload_bytes);
}

static void put_value(struct map *map, const struct field *field, int64_t value)
{
    g_autofree char *text = NULL;

    if (field->kind == FIELD_CHOICE)
        text = g_ascii_strdown(field->choices[value], -1);
    else if (field->kind == FIELD_RATE)
        text = g_strdup_printf("%" PRId64 "/%s", rate_count(value),
                               duration_format(rate_span_us(value)).text);
    else if (field->kind == FIELD_DURATION || field->kind == FIELD_TIME)
        value = floor_ms(value);
    else if (field->kind == FIELD_ATTEMPTS && value == UNLIMITED)
        value = -1;
    if (text)
        map_put_text(map, field->name, text);
    else
        map_put_number(map, field->name, true, value);
}

/* Each wait in its shortest form. */
static void put_steps(struct map *map, const char *name, struct bytes list)
{
    g_autoptr(GString) text = g_string_new("");
    int64_t steps_us[STEPS_MAX];
    struct failure damage;
    size_t count = duration_parse_steps(list, steps_us, &damage);

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? "," : "", duration_format(steps_us[i]).text);
    map_put_text(map, name, text->str);
}

void map_put_field(struct map *map, const struct field *field, const void *base)
{
    if (!base || (field_is_absent(field, base) && !(field->flags & FIELD_SHOWN_IF_ABSENT)))
        map_put_text(map, field->name, NULL);
    else if (field->flags & FIELD_IS_STEPS)
        put_steps(map, field->name, field_text(field, base));
    else if (field->kind == FIELD_TEXT && field->flags & FIELD_LONG)
        map_put_excerpt(map, field->name, field_text(field, base));
    else if (field->kind == FIELD_TEXT)
        map_put_bytes(map, field->name, field_text(field, base));
    else if (field->kind == FIELD_INSTANT)
        map_put_instant(map, field->name, true, field_instant(field, base));
    else
        put_value(map, field,
                  field_is_absent(field, base) ? field->fallback : field_number(field, base));
}

void map_put_fields(struct map *map, const struct field *table, const void *base, uint64_t nulls)
{
    for (size_t i = 0; table[i].kind; i++) {
        if (table[i].name)
            map_put_field(map, &table[i], nulls & BIT(i) ? NULL : base);
    }
}
