/* delayq: the command for operators and shell scripts. */
#include "base/connect.h"
#include "input/given_options.h"
#include "input/names.h"
#include "subcommands/subcommand.h"

#include <errno.h>
#include <locale.h>

static const struct subcommand *const subcommands[] = {
    &add_command,      &ls_command,          &show_command,   &cancel_command, &retry_command,
    &children_command, &skip_failed_command, &wait_command,   &purge_command,  &schedules_command,
    &history_command,  &run_command,         &next_command,   &queues_command, &groups_command,
    &pause_command,    &resume_command,      &set_command,    &work_command,   &export_command,
    &import_command,   &apply_command,       &crontab_command};

static gboolean json;

static const GOptionEntry json_options[] = {FLAG_OPTION("json", &json, "Print JSON"), {0}};

static const char exit_codes[] =
    "Exit status: 0 done, 1 refused or bad input, 2 bad usage, 3 the server cannot be\n"
    "reached, 4 no such job or the id is taken.\n";

static enum exit_code print_usage(FILE *stream, enum exit_code code)
{
    fputs("Usage: delayq [--url URL] COMMAND [OPTION...] [ARGUMENT...]\n\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        fprintf(stream, "  %-11s %s\n", subcommands[i]->name, subcommands[i]->summary);
    fprintf(stream,
            "\n'delayq COMMAND --help' says more. The server is --url, $DELAYQ_URL "
            "or\n" DELAYQ_DEFAULT_URL ".\n\n%s",
            exit_codes);
    return code;
}

/* GLib takes "-j 2" but not "-j2". The result lasts as long as the program. */
static char *spell_out(char *argument, const GOptionEntry *options)
{
    for (; options && options->long_name && argument[0] == '-' && strlen(argument) > 2; options++) {
        if (options->arg != G_OPTION_ARG_NONE && argument[1] == options->short_name) {
            g_autofree char *whole = g_strconcat("--", options->long_name, "=", argument + 2, NULL);

            return (char *)g_intern_string(whole);
        }
    }
    return argument;
}

/* A subcommand on its way from the arguments to its run. */
struct launch {
    const struct subcommand *subcommand;
    int count;
    char **arguments;
    int dashes; /* where "--" stands, or `count`. All after it are operands. */
    GPtrArray *operands;
    struct server_options server_options;
    struct invocation invocation;
};

static bool asks_for_help(const struct launch *launch)
{
    for (int i = 1; i < launch->dashes; i++) {
        if (g_strv_contains(WORDS("--help", "--help-all", "-h", "-?"), launch->arguments[i]))
            return true;
    }
    return false;
}

static bool needs_server_options(const struct launch *launch)
{
    for (int i = 1; launch->subcommand->options_from && i < launch->dashes; i++) {
        const char *argument = launch->arguments[i];

        if (g_str_has_prefix(argument, "--") && !option_named(connect_options, argument) &&
            !option_named(json_options, argument))
            return true;
    }
    return launch->subcommand->options_from && asks_for_help(launch);
}

/* Help does without them if it must. */
static enum exit_code fetch_server_options(struct launch *launch)
{
    delayq_client **client = &launch->invocation.client;
    delayq_status status =
        connect_client(launch->subcommand->name, launch->subcommand->retry_ms, client);

    if (status)
        return asks_for_help(launch) ? EXIT_OK : connect_complain(*client, status);
    status =
        server_options_fetch(&launch->server_options, *client, launch->subcommand->options_from);
    return status && !asks_for_help(launch) ? complain_of(*client, status) : EXIT_OK;
}

static GPtrArray *option_tables_of(const struct launch *launch)
{
    GPtrArray *tables = g_ptr_array_new();

    if (launch->subcommand->options)
        g_ptr_array_add(tables, (void *)launch->subcommand->options);
    if (launch->server_options.entries)
        g_ptr_array_add(tables, launch->server_options.entries);
    if (launch->subcommand->has_json)
        g_ptr_array_add(tables, (void *)json_options);
    g_ptr_array_add(tables, (void *)connect_options);
    return tables;
}

static GOptionContext *option_context_of(const struct subcommand *subcommand,
                                         const GPtrArray *tables)
{
    g_autofree char *description = g_strconcat(subcommand->details ? subcommand->details : "",
                                               subcommand->details ? "\n\n" : "", exit_codes, NULL);
    GOptionContext *context = g_option_context_new(subcommand->operands);

    g_option_context_set_summary(context, subcommand->summary);
    g_option_context_set_description(context, description);
    for (size_t i = 0; i < tables->len; i++)
        g_option_context_add_main_entries(context, tables->pdata[i], NULL);
    return context;
}

/* After their queue, add and work take a payload or a command, which is no name. */
static void warn_of_escaped_operands(const struct launch *launch)
{
    bool only_first = launch->subcommand == &add_command || launch->subcommand == &work_command;

    for (int i = 0; i < (only_first ? 1 : launch->invocation.count); i++)
        names_warn_if_escaped(launch->invocation.operands[i]);
}

static enum exit_code parse(struct launch *launch)
{
    const struct subcommand *subcommand = launch->subcommand;
    struct invocation *invocation = &launch->invocation;
    g_autofree char *program = g_strconcat("delayq ", subcommand->name, NULL);
    g_autoptr(GPtrArray) tables = option_tables_of(launch);
    g_autoptr(GOptionContext) context = option_context_of(subcommand, tables);
    g_autoptr(GError) error = NULL;
    int before = launch->dashes;

    g_set_prgname(program);
    if (given_options_check(subcommand->name, tables, before, launch->arguments))
        return EXIT_USAGE;
    if (!g_option_context_parse(context, &before, &launch->arguments, &error))
        return complain(EXIT_USAGE, "%s; see '%s --help'", error->message, program);
    for (int i = 1; i < launch->count; i++) {
        if (i < before || i > launch->dashes)
            g_ptr_array_add(launch->operands, launch->arguments[i]);
    }
    invocation->count = (int)launch->operands->len;
    if (invocation->count < subcommand->least)
        return complain(EXIT_USAGE, "usage: %s [OPTION...] %s", program, subcommand->operands);
    if (invocation->count > subcommand->most)
        return complain(EXIT_USAGE,
                        "too many arguments: a value with spaces may lack its quotes, or an "
                        "option its value; usage: %s [OPTION...] %s",
                        program, subcommand->operands);
    g_ptr_array_add(launch->operands, NULL);
    invocation->operands = (char **)launch->operands->pdata;
    invocation->before_dashes = launch->dashes < launch->count ? before - 1 : -1;
    invocation->json = json;
    invocation->server_options = &launch->server_options;
    warn_of_escaped_operands(launch);
    return EXIT_OK;
}

static enum exit_code connect_and_run(const struct subcommand *subcommand,
                                      struct invocation *invocation)
{
    delayq_status status =
        invocation->client || subcommand->needs_no_server
            ? DELAYQ_OK
            : connect_client(subcommand->name, subcommand->retry_ms, &invocation->client);

    if (status && !(status == DELAYQ_E_CONNECTION && subcommand->outlasts_outages))
        return connect_complain(invocation->client, status);

    enum exit_code code = subcommand->run(invocation);

    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(EXIT_REFUSED, "cannot write the output: %s", strerror(errno));
    return code;
}

static enum exit_code invoke(const struct subcommand *subcommand, int count, char **arguments)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    int dashes = 1;

    for (; dashes < count && strcmp(arguments[dashes], "--") != 0; dashes++)
        arguments[dashes] = spell_out(arguments[dashes], subcommand->options);
    connect_read_options(dashes, arguments);

    struct launch launch = {subcommand, count, arguments, dashes, .operands = operands};
    enum exit_code code = needs_server_options(&launch) ? fetch_server_options(&launch) : EXIT_OK;

    code = code ? code : parse(&launch);
    code = code ? code : connect_and_run(subcommand, &launch.invocation);
    delayq_close(launch.invocation.client);
    server_options_fini(&launch.server_options);
    return code;
}

static bool is_any_of(const char *argument, const char *const *words)
{
    return g_strv_contains(words, argument);
}

static enum exit_code dispatch(int count, char **arguments)
{
    int at = 1;

    while (at < count && arguments[at][0] == '-') {
        if (is_any_of(arguments[at], (const char *[]){"--help", "-h", NULL}))
            return print_usage(stdout, EXIT_OK);
        if (is_any_of(arguments[at], (const char *[]){"--version", "-v", NULL}))
            return printf("delayq %s\n", delayq_version()) < 0 ? EXIT_REFUSED : EXIT_OK;
        at += connect_is_option(arguments[at]) ? 2 : 1;
    }
    if (at >= count)
        return print_usage(stderr, EXIT_USAGE);
    if (strcmp(arguments[at], "help") == 0 && at + 1 == count)
        return print_usage(stdout, EXIT_OK);
    if (strcmp(arguments[at], "help") == 0) {
        arguments[at] = arguments[at + 1];
        arguments[at + 1] = "--help";
    }
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++) {
        if (strcmp(arguments[at], subcommands[i]->name) != 0)
            continue;
        memmove(arguments + at, arguments + at + 1, (size_t)(count - at) * sizeof *arguments);
        return invoke(subcommands[i], count - 1, arguments);
    }
    return complain(EXIT_USAGE, "unknown command '%s'; see 'delayq --help'", arguments[at]);
}

int main(int count, char **arguments)
{
    setlocale(LC_CTYPE, "");
    return (int)dispatch(count, arguments);
}
