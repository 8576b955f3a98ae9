/* delayq: the command for operators and shell scripts. */
#include "base/hide_password.h"
#include "subcommands/subcommand.h"

#include <errno.h>
#include <locale.h>
#include <unistd.h>

static const struct subcommand *const subcommands[] = {
    &add_command,    &ls_command,   &show_command,   &cancel_command, &retry_command,
    &queues_command, &work_command, &export_command, &import_command};

static char *url;
static char *tls_files[3];
static gboolean json;

static const GOptionEntry connection_options[] = {
    TEXT_OPTION(
        "url", &url,
        "The server, or several parted by commas (default: $DELAYQ_URL, or " DELAYQ_DEFAULT_URL ")",
        "URL"),
    TEXT_OPTION("cacert", &tls_files[0], "Authorities to trust, for rediss://", "FILE"),
    TEXT_OPTION("cert", &tls_files[1], "This client's certificate, for rediss://", "FILE"),
    TEXT_OPTION("key", &tls_files[2], "Its key", "FILE"),
    {0},
};

static const GOptionEntry json_options[] = {FLAG_OPTION("json", &json, "Print JSON"), {0}};

static const char exit_codes[] =
    "Exit status: 0 done, 1 refused or bad input, 2 bad usage, 3 the server cannot be\n"
    "reached, 4 no such job or the id is taken.\n";

static enum exit_code print_usage(FILE *stream, enum exit_code code)
{
    fputs("Usage: delayq [--url URL] COMMAND [OPTION...] [ARGUMENT...]\n\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        fprintf(stream, "  %-8s %s\n", subcommands[i]->name, subcommands[i]->summary);
    fprintf(stream,
            "\n'delayq COMMAND --help' says more. The server is --url, $DELAYQ_URL "
            "or\n" DELAYQ_DEFAULT_URL ".\n\n%s",
            exit_codes);
    return code;
}

static char *url_in_force(void)
{
    const char *given = url ? url : g_getenv("DELAYQ_URL");
    g_autofree char *whole = given ? login_restore(given) : NULL;

    return g_strdup(whole && whole[0] ? whole : DELAYQ_DEFAULT_URL);
}

/* The name of a TLS option that the URL would leave unused, or NULL. All addresses are alike. */
static const char *unused_tls_option(const char *urls)
{
    static const char *const names[G_N_ELEMENTS(tls_files)] = {"--cacert", "--cert", "--key"};
    bool secure = g_ascii_strncasecmp(urls + strspn(urls, ", \t\r\n"), "rediss:", 7) == 0;

    for (size_t i = 0; !secure && i < G_N_ELEMENTS(tls_files); i++) {
        if (tls_files[i])
            return names[i];
    }
    return NULL;
}

static enum exit_code connect_and_run(const struct subcommand *subcommand,
                                      struct invocation *invocation)
{
    g_autofree char *name =
        g_strdup_printf("delayq-%s@%s:%d", subcommand->name, g_get_host_name(), getpid());
    delayq_client_options options = DELAYQ_CLIENT_OPTIONS_INIT;
    g_autofree char *urls = url_in_force();

    if (unused_tls_option(urls))
        return complain(EXIT_USAGE, "%s is for TLS, which needs a URL that starts with rediss://",
                        unused_tls_option(urls));
    options.name = g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.@:", '_');
    options.tls_ca_file = tls_files[0];
    options.tls_cert_file = tls_files[1];
    options.tls_key_file = tls_files[2];

    delayq_status status = delayq_connect(urls, &options, &invocation->client);
    enum exit_code code;

    if (status == DELAYQ_OK || (status == DELAYQ_E_CONNECTION && subcommand->outlasts_outages))
        code = subcommand->run(invocation);
    else if (status == DELAYQ_E_INVALID)
        code = complain(EXIT_USAGE, "%s", delayq_error(invocation->client));
    else
        code = complain_of(invocation->client, status);
    delayq_close(invocation->client);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(EXIT_REFUSED, "cannot write the output: %s", strerror(errno));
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

/* Where the value of --url stands among the arguments, which ps shows to everyone. */
static GPtrArray *find_urls(int count, char **arguments)
{
    GPtrArray *urls = g_ptr_array_new();

    for (int i = 1; i < count; i++) {
        if (g_str_has_prefix(arguments[i], "--url="))
            g_ptr_array_add(urls, arguments[i] + strlen("--url="));
        else if (strcmp(arguments[i], "--url") == 0 && i + 1 < count)
            g_ptr_array_add(urls, arguments[++i]);
    }
    return urls;
}

/* All after "--" are operands, whatever they look like. */
static enum exit_code invoke(const struct subcommand *subcommand, int count, char **arguments)
{
    g_autofree char *program = g_strconcat("delayq ", subcommand->name, NULL);
    g_autofree char *description = g_strconcat(subcommand->details ? subcommand->details : "",
                                               subcommand->details ? "\n\n" : "", exit_codes, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(subcommand->operands);
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    int dashes = 1;

    for (; dashes < count && strcmp(arguments[dashes], "--") != 0; dashes++)
        arguments[dashes] = spell_out(arguments[dashes], subcommand->options);
    g_set_prgname(program);
    g_option_context_set_summary(context, subcommand->summary);
    g_option_context_set_description(context, description);
    if (subcommand->options)
        g_option_context_add_main_entries(context, subcommand->options, NULL);
    if (subcommand->has_json)
        g_option_context_add_main_entries(context, json_options, NULL);
    g_option_context_add_main_entries(context, connection_options, NULL);

    g_autoptr(GPtrArray) urls = find_urls(dashes, arguments);
    int before = dashes;

    if (!g_option_context_parse(context, &before, &arguments, &error))
        return complain(EXIT_USAGE, "%s; see '%s --help'", error->message, program);
    for (size_t i = 0; i < urls->len; i++)
        login_erase(urls->pdata[i]);
    for (int i = 1; i < count; i++) {
        if (i < before || i > dashes)
            g_ptr_array_add(operands, arguments[i]);
    }

    struct invocation invocation = {.count = (int)operands->len,
                                    .before_dashes = dashes < count ? before - 1 : -1,
                                    .json = json};

    if (invocation.count < subcommand->least || invocation.count > subcommand->most)
        return complain(EXIT_USAGE, "usage: %s [OPTION...] %s", program, subcommand->operands);
    g_ptr_array_add(operands, NULL);
    invocation.operands = (char **)operands->pdata;
    return connect_and_run(subcommand, &invocation);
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
        at +=
            is_any_of(arguments[at], (const char *[]){"--url", "--cacert", "--cert", "--key", NULL})
                ? 2
                : 1;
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
