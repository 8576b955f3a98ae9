/* A job as the map that JOB, PEEK and JOBS show, and that JOBLOAD reads. */
#pragma once

#include "core/job.h"
#include "resp/reply.h"

/* The fields of a replacement that waits for a delivery to end start with this. */
#define REPLACEMENT_PREFIX "next-"

#define STATE_NAMES "delayed", "ready", "leased", "dead", "done", "expired"
#define CLOCK_NAMES "elapsed", "wall"

const char *state_name(enum job_state state);
const char *total_name(enum total total);

struct map_style {
    bool payload;
    bool sequence;
    size_t excerpt_bytes; /* a longer payload or result is cut, and NAME-bytes gives its length */
};

void job_map_write(struct reply *reply, const struct job *job, struct map_style style);
void history_entry_write(struct reply *reply, const struct history_entry *entry);
