/* Pausing one job, and running it now. The queue must be current. */
#pragma once

#include "core/queue.h"

/* Until an elapsed time, or for good if that is NEVER_US. It shortens no pause that is in force. */
void job_pause_mark(struct status *status, const struct schedule *schedule, int64_t until_us,
                    struct now now);

/* The same for a job that is there. After job_pause_end it may have ended, and be gone. */
void job_pause_begin(struct job *job, int64_t until_us);
void job_pause_end(struct job *job);

/* False if there is nothing to bring forward. */
bool job_run_now(struct job *job);
