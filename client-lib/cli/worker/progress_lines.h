/* The lines in which a command tells its progress. The latest is saved a few times a second. */
#pragma once

#include "base/prelude.h"

enum {
    PROGRESS_MAX_BYTES = 4096
};

/* All zero is none yet. */
struct progress_lines {
    char partial[PROGRESS_MAX_BYTES];
    size_t partial_size; /* it counts on past what fits */
    GBytes *unsaved;     /* or NULL */
    int64_t next_save_us;
    bool has_complained;
};

void progress_lines_add(struct progress_lines *lines, const char *data, size_t size);

/* Saves the latest whole line, if it is time to. */
void progress_lines_save(struct progress_lines *lines, delayq_run *run);

/* Saves it now, so that the next attempt finds it, and frees it. */
void progress_lines_finish(struct progress_lines *lines, delayq_run *run);
