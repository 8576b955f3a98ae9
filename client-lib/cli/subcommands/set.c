/* set: shows or changes the settings of a queue, or the limits of one group. */
#include "base/json.h"
#include "input/names.h"
#include "output/format.h"
#include "output/table.h"
#include "subcommands/subcommand.h"

/* Of a list of waits, a map has the first under the setting's name, and the whole beside it. */
static char *cell_of(const delayq_reply *stat, const struct field *field)
{
    g_autofree char *steps = g_strconcat(field->name, "-steps", NULL);
    g_autofree char *own = g_strconcat("own-", field->name, NULL);
    const delayq_reply *value = delayq_reply_field(stat, field->name);

    if (field_is_length(field->kind) && !delayq_reply_field(stat, steps) &&
        delayq_reply_is_number(value))
        return format_duration(delayq_reply_number(value), false);

    g_autofree char *text =
        format_field(stat, delayq_reply_field(stat, steps) ? steps : field->name, SIZE_MAX);

    return g_strconcat(text, delayq_reply_field(stat, own) ? " (its own)" : "", NULL);
}

static bool is_group_limit(const char *name)
{
    return g_strv_contains(WORDS("concurrency", "rate", "maxlen"), name);
}

static void print_settings(const struct fields *fields, const delayq_reply *stat, bool of_group)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);

    for (const struct field *field = fields->items; field < fields->items + fields->count;
         field++) {
        if (of_group ? !is_group_limit(field->name) : strcmp(field->name, "group") == 0)
            continue;
        g_ptr_array_add(cells, g_strdup(field->name));
        g_ptr_array_add(cells, cell_of(stat, field));
    }
    table_print(cells, 2);
}

static enum exit_code show_settings(const struct invocation *invocation, const char *group)
{
    delayq_client *client = invocation->client;
    delayq_bytes queue = delayq_str(invocation->operands[0]);
    g_autoptr(delayq_reply) stat = NULL;
    struct fields fields;
    delayq_status status = fields_fetch(&fields, client, "QSET");

    if (!status)
        status = group ? delayq_group_stat(client, queue, delayq_str(group), &stat)
                       : delayq_queue_stat(client, queue, &stat);

    const delayq_reply *listed = delayq_reply_field(stat, "listed");

    if (listed && !delayq_reply_number(listed))
        complain(EXIT_OK, "note: there is no such queue, so these are the defaults");
    if (!status && invocation->json)
        json_write_line(json_put_map(json_object(), stat, true), stdout);
    else if (!status)
        print_settings(&fields, stat, group);
    fields_fini(&fields);
    return status ? complain_of(client, status) : EXIT_OK;
}

/* --grouprate and its like are the queue's, for every group. */
static enum exit_code check_group_limits(const struct server_options *options)
{
    for (size_t i = 0; i < options->fields.count; i++) {
        const char *name = options->fields.items[i].name;

        if (options->values[i].text && g_str_has_prefix(name, "group") &&
            is_group_limit(name + strlen("group")))
            return complain(EXIT_REFUSED, "--%s is for every group; with --group, write --%s", name,
                            name + strlen("group"));
    }
    return EXIT_OK;
}

static enum exit_code run_set(const struct invocation *invocation)
{
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    const char *group = server_options_text(invocation->server_options, "group");
    enum exit_code code = names_check(invocation->client, invocation->operands[0], group);

    if (code || (group && (code = check_group_limits(invocation->server_options))))
        return code;
    if (!server_options_append(invocation->server_options, invocation->operands[0], options))
        return EXIT_REFUSED;
    if (options->len == (group ? 2 : 0))
        return show_settings(invocation, group);

    delayq_bytes words[] = {delayq_str("QSET"), delayq_str(invocation->operands[0])};
    delayq_status status =
        server_options_send(invocation->client, G_N_ELEMENTS(words), words, options, NULL);

    return status ? complain_of(invocation->client, status) : EXIT_OK;
}

const struct subcommand set_command = {
    .name = "set",
    .operands = "QUEUE",
    .summary = "Show or change a queue's settings, or one group's limits",
    .details =
        "Each setting of the server's QSET is a flag, listed above if the server is reached:\n"
        "  delayq set hooks --ordered yes --grouprate 100/1m\n"
        "  delayq set hooks --group shop-42 --rate 1000/1m\n"
        "  delayq set hooks --group shop-42 --rate default\n"
        "The value 'default' resets a setting. --group goes with --concurrency, --rate and "
        "--maxlen.\n"
        "With no setting, it shows those in force.",
    .least = 1,
    .most = 1,
    .has_json = true,
    .options_from = "QSET",
    .run = run_set};
