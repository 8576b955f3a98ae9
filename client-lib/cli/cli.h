/* What the subcommands of delayq share: their options, their connection and their exit codes. */
#pragma once

#include <delayq.h>

#include <glib.h>
#include <stdio.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum exit_code {
    EXIT_OK,
    EXIT_REFUSED, /* by the server, or some input was bad */
    EXIT_USAGE,
    EXIT_UNREACHABLE,
    EXIT_NOTHING /* no such job, or the id is taken */
};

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

G_DEFINE_AUTOPTR_CLEANUP_FUNC(delayq_reply, delayq_reply_free)

/* Writes a line to standard error, and returns the code. */
__attribute__((format(printf, 2, 3))) enum exit_code complain(enum exit_code code,
                                                              const char *format, ...);

/* Says why the client's call failed. */
enum exit_code complain_of(const delayq_client *client, delayq_status status);

/* An option whose value is taken as bytes, whatever the locale. */
#define TEXT_OPTION(name, place, help, value)                                                      \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, place, help, value                                      \
    }
#define FLAG_OPTION(name, place, help)                                                             \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, place, help, NULL                                           \
    }
