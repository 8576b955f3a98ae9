/*
 * Looks at jobs and queues without changing them. A queue may be NULL, and must be current. A list
 * stops at LIST_MAX_BYTES, counting at most `payload_bytes` of each payload.
 */
#pragma once

#include "core/queue.h"

#define ANY_STATE JOB_STATES

/* The job as clients see it, with the slots that have passed merged in. */
struct job_spec view_job(const struct job *job, struct token *token);

/* What holds a waiting job back, or NULL for any other. */
const char *view_why(const struct job *job);

/* How long the next ready job has waited. */
int64_t view_lag_us(const struct queue *queue);

/* Adds up to `count` jobs: the ready ones in order of delivery, then the delayed ones by time. */
void view_upcoming(const struct queue *queue, size_t count, size_t payload_bytes, GPtrArray *jobs);

/* Adds up to `count` periodic jobs in order of id, from the first after this id. */
void view_schedules(const struct queue *queue, struct bytes after, size_t count,
                    size_t payload_bytes, GPtrArray *jobs);

/* Adds up to `count` failing jobs, the latest to change first. */
void view_failing(const struct queue *queue, size_t count, size_t payload_bytes, GPtrArray *jobs);

/* Adds about `count` jobs in a state, oldest first. Returns the next cursor, as table_scan does. */
uint64_t view_page(const struct queue *queue, enum job_state state, uint64_t cursor, size_t count,
                   size_t payload_bytes, GPtrArray *jobs);
