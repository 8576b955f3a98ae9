#include "base/connect.h"

#include "base/hide_password.h"
#include "base/option.h"

#include <unistd.h>

#define PASSWORD_FILE_VARIABLE "DELAYQ_WORKER_PASSWORD_FILE"
#define PASSWORD_URL_VARIABLE "DELAYQ_WORKER_PASSWORD_FOR"

static char *url;
static char *password_file;
static char *tls_files[3];

const GOptionEntry connect_options[] = {
    TEXT_OPTION(
        "url", &url,
        "The server, or several parted by commas (default: $DELAYQ_URL, or " DELAYQ_DEFAULT_URL ")",
        "URL"),
    TEXT_OPTION("password-file", &password_file,
                "Read the password from here at each connection; the URL is then redis://USER@HOST",
                "FILE"),
    TEXT_OPTION("cacert", &tls_files[0], "Authorities to trust, for rediss://", "FILE"),
    TEXT_OPTION("cert", &tls_files[1], "This client's certificate, for rediss://", "FILE"),
    TEXT_OPTION("key", &tls_files[2], "Its key", "FILE"),
    {0},
};

bool connect_is_option(const char *argument)
{
    return option_named(connect_options, argument) && !strchr(argument, '=');
}

void connect_read_options(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        const GOptionEntry *option = option_named(connect_options, arguments[i]);
        char *equals = strchr(arguments[i], '=');

        if (!option || (!equals && ++i == count))
            continue;

        char *value = equals ? equals + 1 : arguments[i];

        *(const char **)option->arg_data = g_intern_string(value);
        arguments[i] = (char *)g_intern_string(arguments[i]);
        if (option->arg_data == &url)
            login_erase(value);
    }
}

static char *url_in_force(void)
{
    const char *given = url ? url : g_getenv("DELAYQ_URL");
    g_autofree char *whole = given ? login_restore(given) : NULL;

    return g_strdup(whole && whole[0] ? whole : DELAYQ_DEFAULT_URL);
}

/* A job gets its worker's file, but only for the server and the user that the worker has. */
static const char *password_file_for(const char *urls)
{
    if (password_file || g_strcmp0(g_getenv(PASSWORD_URL_VARIABLE), urls) != 0)
        return password_file;
    return g_getenv(PASSWORD_FILE_VARIABLE);
}

static void hand_on_password_file(const char *urls)
{
    g_autofree char *path = g_canonicalize_filename(password_file, NULL);

    g_setenv(PASSWORD_FILE_VARIABLE, path, true);
    g_setenv(PASSWORD_URL_VARIABLE, urls, true);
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

delayq_status connect_client(const char *subcommand, int64_t retry_ms, delayq_client **client)
{
    g_autofree char *name =
        g_strdup_printf("delayq-%s@%s:%d", subcommand, g_get_host_name(), getpid());
    delayq_client_options options = DELAYQ_CLIENT_OPTIONS_INIT;
    g_autofree char *urls = url_in_force();

    *client = NULL;
    if (unused_tls_option(urls))
        return DELAYQ_E_INVALID;
    options.name = g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.@:", '_');
    options.retry_ms = retry_ms;
    options.tls_ca_file = tls_files[0];
    options.tls_cert_file = tls_files[1];
    options.tls_key_file = tls_files[2];
    options.password_file = password_file_for(urls);

    delayq_status status = delayq_connect(urls, &options, client);

    /* The URL holds no password, or it would have been refused. */
    if (password_file && !url && status != DELAYQ_E_INVALID)
        hand_on_password_file(urls);
    return status;
}

enum exit_code connect_complain(const delayq_client *client, delayq_status status)
{
    g_autofree char *urls = url_in_force();

    if (unused_tls_option(urls))
        return complain(EXIT_USAGE, "%s is for TLS, which needs a URL that starts with rediss://",
                        unused_tls_option(urls));
    return status == DELAYQ_E_INVALID ? complain(EXIT_USAGE, "%s", delayq_error(client))
                                      : complain_of(client, status);
}
