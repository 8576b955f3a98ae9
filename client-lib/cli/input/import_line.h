/* Turns one line of an import into the commands that it stands for. */
#pragma once

#include "base/prelude.h"

struct import_line {
    GPtrArray *commands; /* each a GPtrArray of GBytes */
    bool is_job;
    bool is_unfinished; /* it ends before its JSON does */
    char *problem;      /* NULL for a good line */
    char *warning;      /* may be NULL */
};

/* `occurrences` counts the lines so far that had no id, by their content. */
struct import_line import_line_read(const char *text, size_t size, GHashTable *occurrences);
void import_line_fini(struct import_line *line);
