/* The options of one of the server's commands, as flags of a subcommand: DELAY is --delay. */
#pragma once

#include "base/fields.h"

struct option_value {
    char *text;   /* NULL if it was not given */
    gboolean set; /* for a flag */
};

/* All zero is none. */
struct server_options {
    struct fields fields;
    struct option_value *values; /* one for each field */
    GOptionEntry *entries;       /* through which GLib fills in the values */
};

/* There are none after a failure. */
delayq_status server_options_fetch(struct server_options *options, delayq_client *client,
                                   const char *command);
void server_options_fini(struct server_options *options);

/* Makes a zone in front of the expression, which may be NULL, the value of a --tz not given. */
void server_options_imply_zone(const struct server_options *options, const char *cron);

/* The value as it was typed, or NULL. */
const char *server_options_text(const struct server_options *options, const char *name);

/*
 * Appends those that were given, in the server's spelling and to be freed, or complains of one. A
 * job that an option names is in `queue`, unless another option says otherwise.
 */
bool server_options_append(const struct server_options *options, const char *queue,
                           GPtrArray *words);

/* Sends a command: these words, and then the options that were appended. */
delayq_status server_options_send(delayq_client *client, size_t count, const delayq_bytes *words,
                                  const GPtrArray *options, delayq_reply **reply);
