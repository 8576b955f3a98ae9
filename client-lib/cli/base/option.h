/* Entries of GLib's option tables. */
#pragma once

#include "base/prelude.h"

/* An option whose value is taken as bytes, whatever the locale. */
#define TEXT_OPTION(name, place, help, value)                                                      \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, place, help, value                                      \
    }
#define FLAG_OPTION(name, place, help)                                                             \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, place, help, NULL                                           \
    }
#define GROUP_OPTION(place)                                                                        \
    TEXT_OPTION("group", place, "Only this group; '' is the jobs that name none", "GROUP")

/* The entry that "--name" or "--name=value" stands for, or NULL. */
const GOptionEntry *option_named(const GOptionEntry *options, const char *argument);
