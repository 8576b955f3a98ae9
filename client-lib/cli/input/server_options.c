#include "input/server_options.h"

#include "base/errors.h"
#include "input/times.h"
#include "input/zones.h"

delayq_status server_options_fetch(struct server_options *options, delayq_client *client,
                                   const char *command)
{
    delayq_status status = fields_fetch(&options->fields, client, command);

    options->values = g_new0(struct option_value, options->fields.count);
    options->entries = g_new0(GOptionEntry, options->fields.count + 1);
    for (size_t i = 0; i < options->fields.count; i++) {
        const struct field *field = &options->fields.items[i];
        struct option_value *value = &options->values[i];
        bool is_flag = field->kind == FIELD_FLAG;

        options->entries[i] =
            (GOptionEntry){.long_name = field->name,
                           .arg = is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME,
                           .arg_data = is_flag ? (void *)&value->set : (void *)&value->text,
                           .arg_description = is_flag ? NULL : field->value_name};
    }
    return status;
}

void server_options_fini(struct server_options *options)
{
    for (size_t i = 0; i < options->fields.count; i++)
        g_free(options->values[i].text);
    g_free(options->values);
    g_free(options->entries);
    fields_fini(&options->fields);
}

const char *server_options_text(const struct server_options *options, const char *name)
{
    for (size_t i = 0; i < options->fields.count; i++) {
        if (strcmp(options->fields.items[i].name, name) == 0)
            return options->values[i].text;
    }
    return NULL;
}

void server_options_imply_zone(const struct server_options *options, const char *cron)
{
    for (size_t i = 0; i < options->fields.count; i++) {
        if (strcmp(options->fields.items[i].name, "tz") == 0 && !options->values[i].text)
            options->values[i].text = zone_in_front(cron, NULL);
    }
}

static bool append_value(GPtrArray *words, const struct field *field, const char *text,
                         bool has_zone)
{
    g_autofree char *problem = NULL;
    g_autofree char *spelled = times_respell(field->kind, text, &problem);

    if (problem) {
        complain(EXIT_REFUSED, "--%s %s", field->name, problem);
        return false;
    }

    char *local = has_zone ? NULL : times_make_local(field->kind, spelled);

    if (local)
        complain(EXIT_OK, "warning: --%s has no zone, so it is read as %s; --tz names one",
                 field->name, local);
    g_ptr_array_add(words, local ? local : g_steal_pointer(&spelled));
    return true;
}

/* `field` and `value` are the id's, and the queue's stand next. */
static bool append_job(GPtrArray *words, const struct field *field,
                       const struct option_value *value, const char *own_queue)
{
    if (value[0].text) {
        g_ptr_array_add(words, g_strdup(field->name));
        g_ptr_array_add(words, g_strdup(value[1].text ? value[1].text : own_queue));
        g_ptr_array_add(words, g_strdup(value[0].text));
    } else if (value[1].text) {
        complain(EXIT_REFUSED, "--%s needs --%s", field[1].name, field[0].name);
    }
    return value[0].text || !value[1].text;
}

bool server_options_append(const struct server_options *options, const char *queue,
                           GPtrArray *words)
{
    bool has_zone = server_options_text(options, "tz");

    for (size_t i = 0; i < options->fields.count; i++) {
        const struct field *field = &options->fields.items[i];
        const struct option_value *value = &options->values[i];

        if (field->kind == FIELD_JOB && !append_job(words, field, value, queue))
            return false;
        if (field->kind == FIELD_JOB || field->kind == FIELD_JOB_QUEUE)
            continue;
        if (value->set || value->text)
            g_ptr_array_add(words, g_strdup(field->name));
        if (value->text && !append_value(words, field, value->text, has_zone))
            return false;
    }
    return true;
}

delayq_status server_options_send(delayq_client *client, size_t count, const delayq_bytes *words,
                                  const GPtrArray *options, delayq_reply **reply)
{
    delayq_bytes *all = g_new(delayq_bytes, count + options->len);

    memcpy(all, words, count * sizeof *words);
    for (size_t i = 0; i < options->len; i++)
        all[count + i] = delayq_str(options->pdata[i]);

    delayq_status status = delayq_command(client, count + options->len, all, reply);

    g_free(all);
    return status;
}
