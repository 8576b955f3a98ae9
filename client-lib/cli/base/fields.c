#include "base/fields.h"

static const char *text_of(const delayq_reply *argument, const char *name)
{
    const char *text = delayq_reply_text(delayq_reply_field(argument, name)).data;

    return text ? text : "";
}

/* The type says only "string" for most, so the name of the value tells the rest. */
static enum field_kind kind_of(const delayq_reply *argument)
{
    static const struct {
        const char *value_name;
        enum field_kind kind;
    } kinds[] = {{"n", FIELD_NUMBER},
                 {"duration", FIELD_DURATION},
                 {"duration[,...]", FIELD_DURATIONS},
                 {"time", FIELD_TIME},
                 {"n/duration", FIELD_RATE}};
    const char *type = text_of(argument, "type");
    const char *name = text_of(argument, "name");
    g_autofree char *first = g_strndup(name, strcspn(name, "|")); /* as in n|UNLIMITED */

    if (strcmp(type, "pure-token") == 0)
        return FIELD_FLAG;
    if (strcmp(text_of(argument, "token"), "EVERY") == 0)
        return FIELD_PERIOD;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(first, kinds[i].value_name) == 0)
            return kinds[i].kind;
    }
    return strcmp(type, "integer") == 0 ? FIELD_NUMBER : FIELD_TEXT;
}

static char *value_name_of(const delayq_reply *argument)
{
    const delayq_reply *choices = delayq_reply_field(argument, "arguments");
    g_autoptr(GString) joined = g_string_new("");

    for (size_t i = 0; i < delayq_reply_count(choices); i++)
        g_string_append_printf(joined, "%s%s", i ? "|" : "",
                               text_of(delayq_reply_item(choices, i), "name"));
    return choices ? g_ascii_strdown(joined->str, -1)
                   : g_ascii_strup(text_of(argument, "name"), -1);
}

static void add_fields(struct fields *fields, const delayq_reply *argument)
{
    g_autofree char *name = g_ascii_strdown(text_of(argument, "token"), -1);
    g_autofree char *value_name = value_name_of(argument);
    struct field *next = &fields->items[fields->count];

    if (!name[0])
        return;
    if (strcmp(text_of(argument, "type"), "block") != 0) {
        *next = (struct field){g_strdup(name), g_strdup(value_name), kind_of(argument)};
        fields->count++;
    } else if (strcmp(value_name, "queue|id") == 0) {
        next[0] = (struct field){g_strdup(name), g_strdup("ID"), FIELD_JOB};
        next[1] =
            (struct field){g_strconcat(name, "-queue", NULL), g_strdup("QUEUE"), FIELD_JOB_QUEUE};
        fields->count += 2;
    }
}

delayq_status fields_fetch(struct fields *fields, delayq_client *client, const char *command)
{
    delayq_bytes words[] = {delayq_str("COMMAND"), delayq_str("DOCS"), delayq_str(command)};
    g_autoptr(delayq_reply) docs = NULL;
    delayq_status status = delayq_command(client, G_N_ELEMENTS(words), words, &docs);
    const delayq_reply *arguments = delayq_reply_field(delayq_reply_item(docs, 1), "arguments");

    *fields = (struct fields){g_new(struct field, 2 * delayq_reply_count(arguments)), 0};
    for (size_t i = 0; i < delayq_reply_count(arguments); i++)
        add_fields(fields, delayq_reply_item(arguments, i));
    return status;
}

void fields_fini(struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        g_free(fields->items[i].name);
        g_free(fields->items[i].value_name);
    }
    g_free(fields->items);
}

enum field_kind fields_kind(const struct fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (strcmp(fields->items[i].name, name) == 0)
            return fields->items[i].kind;
    }
    return FIELD_UNKNOWN;
}

bool field_is_status_time(const char *name)
{
    return g_strv_contains(WORDS("due", "created", "slot", "last-slot", "last-success",
                                 "last-failure", "ready-at", "ended", "taken", "lease-until",
                                 "paused-until", "paused-since", "planned-due", "first-enqueued",
                                 "local-at"),
                           name);
}

enum field_kind fields_kind_in_map(const struct fields *fields, const char *name)
{
    name += g_str_has_prefix(name, REPLACEMENT_PREFIX) ? strlen(REPLACEMENT_PREFIX) : 0;
    if (field_is_status_time(name))
        return FIELD_TIME;
    if (g_strv_contains(WORDS("remaining", "lag", "oldest", "offset"), name))
        return FIELD_DURATION;
    if (g_strv_contains(WORDS("open", "paused", "passes-pause", "optional"), name))
        return FIELD_FLAG;
    return fields ? fields_kind(fields, name) : FIELD_UNKNOWN;
}
