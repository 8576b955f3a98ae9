/* What the tools print: their progress line, times, and counts of jobs. */
#pragma once

#include "core/core.h"

/* Rewrites one line on standard error, if that is a terminal. */
void progress_show(const char *verb, uint64_t done, uint64_t total);
void progress_end(void);

struct time_text {
    char text[40];
};

struct time_text time_format(struct wall time);

/* Prints how many jobs and queues there are. */
void print_contents(const struct core *core);

/* Adds what to do to the store's refusal of a newer record. */
void explain_newer_format(struct failure *failure);
