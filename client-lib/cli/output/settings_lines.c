#include "output/settings_lines.h"

#include "base/json.h"
#include "base/queue_defaults.h"
#include "output/format.h"

#define OWN_PREFIX "own-"

enum {
    PAGE_GROUPS = 1000
};

delayq_status settings_fetch(struct settings *settings, delayq_client *client)
{
    delayq_status status = fields_fetch(&settings->fields, client, "QSET");

    return status ? status : queue_defaults_fetch(client, &settings->reply, &settings->defaults);
}

void settings_fini(struct settings *settings)
{
    fields_fini(&settings->fields);
    delayq_reply_free(settings->reply);
}

static bool is_same(const delayq_reply *a, const delayq_reply *b)
{
    delayq_bytes left = delayq_reply_text(a);
    delayq_bytes right = delayq_reply_text(b);

    return !a == !b && delayq_reply_number(a) == delayq_reply_number(b) &&
           left.size == right.size &&
           (left.size == 0 || memcmp(left.data, right.data, left.size) == 0);
}

/* In the form that QSET takes. */
static void put_setting(json_t *object, const char *name, enum field_kind kind,
                        const delayq_reply *value)
{
    int64_t number = delayq_reply_number(value);
    g_autofree char *duration = format_duration(number, false);

    if (kind == FIELD_NUMBER && number == DELAYQ_UNLIMITED)
        json_put_bytes(object, name, delayq_str("unlimited"));
    else if (field_is_length(kind) && delayq_reply_is_number(value))
        json_put_bytes(object, name, delayq_str(duration));
    else
        json_put_reply(object, name, value);
}

/* Of a list, a map has the first under the setting's name, and the whole beside it. */
static const delayq_reply *steps_of(const delayq_reply *stat, const char *name)
{
    g_autofree char *suffixed = g_strconcat(name, "-steps", NULL);

    return delayq_reply_field(stat, suffixed);
}

/* QSTAT shows the values in force, so one that equals the default is left out. */
static json_t *settings_of_queue(const struct settings *settings, const delayq_reply *stat)
{
    json_t *object = json_object();

    for (size_t i = 0; i < delayq_reply_count(stat); i += 2) {
        const char *name = delayq_reply_text(delayq_reply_item(stat, i)).data;
        enum field_kind kind = name ? fields_kind(&settings->fields, name) : FIELD_UNKNOWN;
        const delayq_reply *steps = kind == FIELD_DURATIONS ? steps_of(stat, name) : NULL;
        const delayq_reply *value = steps ? steps : delayq_reply_item(stat, i + 1);

        if (kind != FIELD_UNKNOWN && value &&
            !is_same(value, delayq_reply_field(settings->defaults, name)))
            put_setting(object, name, kind, value);
    }
    return object;
}

static json_t *settings_of_group(const struct settings *settings, const delayq_reply *stat)
{
    json_t *object = json_object();

    for (size_t i = 0; i < delayq_reply_count(stat); i += 2) {
        const char *name = delayq_reply_text(delayq_reply_item(stat, i)).data;
        const delayq_reply *value = delayq_reply_item(stat, i + 1);

        if (!name || !value || !g_str_has_prefix(name, OWN_PREFIX))
            continue;
        name += strlen(OWN_PREFIX);
        put_setting(object, name, fields_kind(&settings->fields, name), value);
    }
    return object;
}

/* Writes nothing if there is nothing to set. `group` is absent for the queue's own line. */
static void write_line(const struct settings *settings, delayq_bytes queue, delayq_bytes group,
                       const delayq_reply *stat)
{
    g_autoptr(json_t) values =
        group.data ? settings_of_group(settings, stat) : settings_of_queue(settings, stat);

    if (delayq_reply_number(delayq_reply_field(stat, "paused")))
        json_object_set_new(values, "paused", json_integer(1));
    if (delayq_reply_field(stat, "paused-until"))
        json_put_reply(values, "paused-until", delayq_reply_field(stat, "paused-until"));
    if (json_object_size(values) == 0)
        return;

    json_t *line = json_object();

    json_put_bytes(line, "queue", queue);
    if (group.data)
        json_put_bytes(line, "group", group);
    json_object_set(line, "settings", values);
    json_write_line(line, stdout);
}

static delayq_status write_group(const struct settings *settings, delayq_client *client,
                                 delayq_bytes queue, delayq_bytes group)
{
    g_autoptr(delayq_reply) stat = NULL;
    delayq_status status = delayq_group_stat(client, queue, group, &stat);

    write_line(settings, queue, group, stat);
    return status;
}

/* A group that comes on two pages is written twice, which does no harm. */
static delayq_status write_named_groups(const struct settings *settings, delayq_client *client,
                                        delayq_bytes queue)
{
    uint64_t cursor = 0;
    delayq_status status;

    do {
        g_autoptr(delayq_reply) page = NULL;

        status = delayq_groups(client, queue, PAGE_GROUPS, &cursor, &page);
        for (size_t i = 0; i < delayq_reply_count(page); i++) {
            const delayq_reply *stat = delayq_reply_item(page, i);
            delayq_bytes group = delayq_reply_text(delayq_reply_field(stat, "group"));

            if (group.size > 0)
                write_line(settings, queue, group, stat);
        }
    } while (!status && cursor && !ferror(stdout));
    return status;
}

delayq_status settings_write(const struct settings *settings, delayq_client *client,
                             delayq_bytes queue, const delayq_reply *stat, delayq_bytes group)
{
    const delayq_reply *named = delayq_reply_field(stat, "groups");

    write_line(settings, queue, delayq_str(NULL), stat);
    if (group.data)
        return write_group(settings, client, queue, group);

    /* A server of release 1.0 has no groups. A later one does not list "" when it is alone. */
    delayq_status status = named ? write_group(settings, client, queue, delayq_str("")) : DELAYQ_OK;

    return status || delayq_reply_number(named) == 0 ? status
                                                     : write_named_groups(settings, client, queue);
}
