/*
 * Puts the jobs of an export in order, through a temporary file. JOBS lists them in none, while an
 * import needs a parent before its children, and gives jobs with one due time the order of lines.
 */
#pragma once

#include "base/json.h"

struct job_spool {
    FILE *file;
    GArray *places;
    GHashTable *parents; /* by job_key */
    bool has_sequences;  /* a server of release 1.0 has none, and the time of creation stands in */
    int64_t added;
    int64_t written;

    /* The queue that is being added. */
    unsigned queue_number;
    size_t first_place;
    off_t first_offset;
    bool has_children;
};

/* False if there is no temporary file. Later trouble with that shows in ferror. */
bool job_spool_init(struct job_spool *spool, bool has_sequences);
void job_spool_fini(struct job_spool *spool);

/* Takes over the line, which is what is written for the job. */
void job_spool_add(struct job_spool *spool, const delayq_reply *job, json_t *line, bool is_ordered);

/* Writes the queue's jobs to standard output, unless one is a child: its parent may be to come. */
void job_spool_end_queue(struct job_spool *spool);

/* Writes the rest. */
void job_spool_finish(struct job_spool *spool);

/* Warns of each tree that is not whole in what was written. */
void job_spool_warn_of_cuts(const struct job_spool *spool);
