#include "base/option.h"

const GOptionEntry *option_named(const GOptionEntry *options, const char *argument)
{
    if (!g_str_has_prefix(argument, "--"))
        return NULL;

    g_autofree char *name = g_strndup(argument + 2, strcspn(argument + 2, "="));

    for (; options && options->long_name; options++) {
        if (strcmp(options->long_name, name) == 0)
            return options;
    }
    return NULL;
}
