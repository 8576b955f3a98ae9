#include "input/given_options.h"

#include "base/option.h"
#include "input/names.h"

/* Release 1.0 took the last value of these, and scripts may count on that. */
static bool may_repeat(const char *subcommand, const char *name)
{
    if (g_strv_contains(WORDS("url", "cacert", "cert", "key"), name))
        return true;
    if (strcmp(subcommand, "add") == 0)
        return g_strv_contains(WORDS("id", "delay", "at", "every", "from", "cron", "tz", "times",
                                     "until", "priority", "attempts", "backoff", "maxlate", "keep",
                                     "lease"),
                               name);
    if (strcmp(subcommand, "ls") == 0)
        return g_strv_contains(WORDS("state", "limit"), name);
    return strcmp(subcommand, "work") == 0 &&
           g_strv_contains(WORDS("jobs", "timeout", "lease"), name);
}

static const GOptionEntry *find_option(const GPtrArray *tables, const char *argument)
{
    for (size_t i = 0; i < tables->len; i++) {
        const GOptionEntry *option = option_named(tables->pdata[i], argument);

        if (option)
            return option;
        for (option = tables->pdata[i]; option->long_name; option++) {
            if (option->short_name && argument[0] == '-' && argument[1] == option->short_name)
                return option;
        }
    }
    return NULL;
}

enum exit_code given_options_check(const char *subcommand, const GPtrArray *tables, int count,
                                   char *const *arguments)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (int i = 1; i < count; i++) {
        const GOptionEntry *option = find_option(tables, arguments[i]);
        const char *equals = strchr(arguments[i], '=');

        if (!option || option->arg == G_OPTION_ARG_NONE || (!equals && ++i == count))
            continue;

        const char *name = option->long_name;

        if (g_strv_contains(WORDS("group", "id"), name))
            names_warn_if_escaped(equals ? equals + 1 : arguments[i]);
        if (g_hash_table_add(seen, (char *)name))
            continue;
        if (!may_repeat(subcommand, name))
            return complain(EXIT_USAGE, "--%s is given twice, and takes one value", name);
        complain(EXIT_OK, "warning: --%s is given twice, and the last counts", name);
    }
    return EXIT_OK;
}
