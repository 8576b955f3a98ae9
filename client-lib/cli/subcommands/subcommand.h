/* How a subcommand describes itself, and what it is given to run. */
#pragma once

#include "base/errors.h"

struct invocation {
    delayq_client *client;
    char **operands;
    int count;
    int before_dashes; /* how many operands stand before "--"; -1 if there is none */
    bool json;
};

struct subcommand {
    const char *name;
    const char *operands; /* for --help */
    const char *summary;
    const char *details; /* may be NULL */
    int least;
    int most;
    bool has_json;
    bool outlasts_outages; /* it starts even if the server is down */
    const GOptionEntry *options;
    enum exit_code (*run)(const struct invocation *invocation);
};

extern const struct subcommand add_command, ls_command, show_command, cancel_command, retry_command,
    queues_command, work_command, export_command, import_command;

/* An option whose value is taken as bytes, whatever the locale. */
#define TEXT_OPTION(name, place, help, value)                                                      \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, place, help, value                                      \
    }
#define FLAG_OPTION(name, place, help)                                                             \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, place, help, NULL                                           \
    }
