#include "configuration.h"

#include "base/report.h"
#include "command/table.h"
#include "request/login.h"

static bool read_certificates(struct configuration *configuration, struct failure *failure)
{
    const struct settings *settings = &configuration->settings;
    struct tls_use for_clients = {"tls-port", "tls-auth-clients", settings->tls_auth_clients};
    struct tls_use for_http = {"http-tls", "http-tls-auth-clients",
                               settings->http_tls_auth_clients};

    if (settings->tls_port &&
        !(configuration->tls = tls_context_new(settings, for_clients, failure)))
        return false;
    if (!settings->http_port || !settings->http_tls)
        return true;
    configuration->http_tls = tls_context_new(settings, for_http, failure);
    return configuration->http_tls != NULL;
}

bool configuration_read(struct configuration *configuration, int count, char **arguments,
                        struct failure *failure)
{
    struct settings *settings = &configuration->settings;

    *configuration = (struct configuration){.count = count, .arguments = arguments};
    settings_init(settings);
    if (!settings_load(settings, count, arguments, failure))
        return false;
    if (!settings->port && !settings->tls_port && !settings->unixsocket[0])
        return fail(failure, "there is nothing to listen on: set port, tls-port or unixsocket");
    configuration->as_read = settings_values(settings);
    configuration->users = login_read_users(settings, &all_commands, failure);
    return configuration->users && read_certificates(configuration, failure);
}

void configuration_fini(struct configuration *configuration)
{
    settings_fini(&configuration->settings);
    g_strfreev(configuration->as_read);
    g_free(configuration->users);
    g_clear_pointer(&configuration->tls, tls_context_free);
    g_clear_pointer(&configuration->http_tls, tls_context_free);
}

/* A pipe would seem empty, which would take the password away, or would hold up the server. */
static bool check_readable_again(const struct settings *settings, struct failure *failure)
{
    const char *paths[] = {settings->file,
                           settings->requirepass_file,
                           settings->postgres_file,
                           settings->aclfile,
                           settings->tls_cert_file,
                           settings->tls_key_file,
                           settings->tls_ca_cert_file};

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (paths[i] && g_file_test(paths[i], G_FILE_TEST_EXISTS) &&
            !g_file_test(paths[i], G_FILE_TEST_IS_REGULAR))
            return fail(failure, "%s is not a regular file, so it cannot be read again", paths[i]);
    }
    return true;
}

static void add_name(GString *names, const char *name)
{
    g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", name);
}

/* Only what was edited is taken, so that rotating the log does not undo a CONFIG SET. */
static void take_settings(struct configuration *running, struct configuration *fresh,
                          GString *changed)
{
    g_auto(GStrv) in_force = settings_values(&running->settings);
    g_autoptr(GString) fixed = g_string_new("");
    g_autoptr(GString) overridden = g_string_new("");

    for (size_t i = 0; i < settings_count(); i++) {
        if (strcmp(in_force[i], fresh->as_read[i]) == 0)
            continue;
        if (!settings_can_reload(i)) {
            add_name(fixed, settings_name(i));
        } else if (strcmp(running->as_read[i], fresh->as_read[i]) == 0) {
            add_name(overridden, settings_name(i));
        } else {
            settings_swap(&running->settings, &fresh->settings, i);
            add_name(changed, settings_name(i));
        }
    }
    g_strfreev(running->as_read);
    running->as_read = g_steal_pointer(&fresh->as_read);
    if (fixed->len > 0)
        report(REPORT_WARNING, "these settings change only with a restart: %s", fixed->str);
    if (overridden->len > 0)
        report(REPORT_NOTICE, "these settings stay as CONFIG SET left them: %s", overridden->str);
}

static void take_all(struct configuration *running, struct configuration *fresh,
                     struct service *service)
{
    g_autoptr(GString) changed = g_string_new("");
    bool was_open = users_are_open(&service->users);

    take_settings(running, fresh, changed);
    service_apply_settings(service);
    if (strcmp(service->acl_text, fresh->users) != 0)
        report(REPORT_NOTICE, "the file of users has changed");
    login_set_users(service, g_steal_pointer(&fresh->users));
    if (running->tls && fresh->tls)
        tls_context_swap(running->tls, fresh->tls);
    if (running->http_tls && fresh->http_tls)
        tls_context_swap(running->http_tls, fresh->http_tls);
    if (!was_open && users_are_open(&service->users))
        report(REPORT_WARNING, "clients no longer need a password");
    report(REPORT_NOTICE, "reloaded the configuration%s; settings changed: %s",
           running->tls || running->http_tls ? " and the certificates" : "",
           changed->len > 0 ? changed->str : "none");
}

void configuration_reload(struct configuration *configuration, struct service *service)
{
    struct configuration fresh;
    struct failure failure;
    bool good = check_readable_again(&configuration->settings, &failure);

    if (good) {
        good = configuration_read(&fresh, configuration->count, configuration->arguments, &failure);
        if (good)
            take_all(configuration, &fresh, service);
        configuration_fini(&fresh);
    }
    if (!good)
        report(REPORT_WARNING, "cannot reload, so nothing has changed: %s", failure.text);
}
