/* How a subcommand describes itself, and what it is given to run. */
#pragma once

#include "base/errors.h"
#include "base/option.h"
#include "input/server_options.h"

struct invocation {
    delayq_client *client;
    char **operands;
    int count;
    int before_dashes; /* how many operands stand before "--"; -1 if there is none */
    bool json;
    const struct server_options *server_options;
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
    bool needs_no_server;  /* it is given no client */
    int64_t retry_ms;      /* as in delayq_client_options */
    const GOptionEntry *options;
    const char *options_from; /* a command of the server whose options it takes too, or NULL */
    enum exit_code (*run)(const struct invocation *invocation);
};

extern const struct subcommand add_command, ls_command, show_command, cancel_command, retry_command,
    purge_command, schedules_command, history_command, run_command, next_command, queues_command,
    groups_command, pause_command, resume_command, set_command, work_command, export_command,
    import_command, apply_command, crontab_command, children_command, skip_failed_command,
    wait_command;
