/* Turns one line of an import into the commands that it stands for. */
#pragma once

#include "base/fields.h"

struct import_line {
    GPtrArray *commands;   /* each a GPtrArray of GBytes */
    int64_t pause_ends_ms; /* if not 0, a good line needs import_line_time_pause */
    bool is_job;
    bool is_child;
    bool is_unfinished; /* it ends before its JSON does */
    char *problem;      /* NULL for a good line */
    char *warning;      /* may be NULL */

    /* The line is bad, but its command is whole, with an empty payload, and can be checked. */
    bool only_lacks_payload;
};

/* What the lines of one import share. */
struct import_context {
    struct fields job_options;
    struct fields queue_settings;
    GHashTable *occurrences; /* counts the lines so far that had no id, by their content */
};

/* Asks the server for its options. It needs import_context_fini whatever the status. */
delayq_status import_context_init(struct import_context *context, delayq_client *client);
void import_context_fini(struct import_context *context);

struct import_line import_line_read(const char *text, size_t size,
                                    const struct import_context *context);

/* Makes the line's pause last for what is left of it, or drops it if it is over. */
void import_line_time_pause(struct import_line *line, int64_t now_ms);

/* Stores a child's line in a temporary file, and reads the next such. Trouble shows in ferror. */
void import_line_store(const struct import_line *line, int64_t number, FILE *file);
bool import_line_load(struct import_line *line, int64_t *number, FILE *file);
void import_line_fini(struct import_line *line);
