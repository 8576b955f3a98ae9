/* Packs a status and notes into a job, and unpacks them. What changes a job needs it in no heap. */
#pragma once

#include "core/job.h"

/* Each gives the job that part if it has none. */
struct job_extra *job_add_extra(struct job *job);
struct job_more *job_add_more(struct job *job);

/* Notes that are absent stay as they were. */
void job_set_status(struct job *job, const struct status *status, struct notes notes);

/* Spares each take and answer a copy of the struct. */
void job_get_status(const struct job *job, struct status *status);

static inline struct status job_status(const struct job *job)
{
    struct status status;

    job_get_status(job, &status);
    return status;
}

/* Good until the job's notes change. */
struct notes job_notes(const struct job *job);

/* All but a replacement and the history, which must have been taken. */
void job_free_extra(struct job *job);
