/* The order of waiting jobs: ready ones by priority and time, and delayed ones by time. */
#pragma once

#include "core/queue.h"

/* A ready job's key among those whose timers are on one clock. The serial settles a tie. */
static inline int64_t job_ready_key(const struct job *job, int64_t timer_us)
{
    if (job->lacks_zone || (job_held_payload(job) && job_held_payload(job)->goes_last))
        return INT64_MAX - 1;

    /* Within a millisecond, which is all that clients see, the job enqueued first comes first. */
    return -job_profile(job)->options.priority * ((int64_t)1 << 52) + floor_ms(timer_us);
}

/* Of two waiting jobs in one state, on any clocks, the one that comes first. Either may be NULL. */
struct job *job_earlier(struct job *a, struct job *b);
