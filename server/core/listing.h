/* Lists a queue's jobs or groups, with a bound on the work and on the size of the reply. */
#pragma once

#include "core/queue.h"

#define ANY_STATE JOB_STATES

/* A list stops at LIST_MAX_BYTES, counting at most `payload_bytes` of each payload. */
struct listing {
    const struct queue *queue; /* may be NULL; must be current */
    struct bytes group;        /* absent for all */
    enum job_state state;      /* for listing_page */
    size_t count;
    size_t payload_bytes;
    GPtrArray *jobs; /* the result */
    size_t bytes;
};

/* About what a job's map takes, with at most `payload_bytes` of each payload. */
size_t listing_job_bytes(const struct job *job, size_t payload_bytes);

/* The ready jobs by priority and time, and then the delayed ones by time. */
void listing_upcoming(struct listing *listing);

/* Periodic jobs in order of id, from the first after this id. */
void listing_schedules(struct listing *listing, struct bytes after);

/* Failing jobs, the latest to change first. */
void listing_failing(struct listing *listing);

/* About `count` jobs, oldest first. Returns the next cursor, as table_scan does. */
uint64_t listing_page(struct listing *listing, uint64_t cursor);

/* The same for a parent's children, in whatever queue. */
uint64_t listing_children(struct listing *listing, const struct job *parent, uint64_t cursor);

/* The same for the groups that have jobs or settings. The unnamed one is never listed alone. */
uint64_t listing_groups(const struct queue *queue, uint64_t cursor, size_t count,
                        GPtrArray *groups);
