/* Which job a worker gets. */
#pragma once

#include "core/run.h"

/* A list of jobs stops before the job that would take it past this. */
#define LIST_MAX_BYTES (16 * MIB)

/* What holds a queue's ready jobs back. */
enum hold {
    HOLD_NONE,
    HOLD_PAUSED,
    HOLD_CONCURRENCY,
    HOLD_RATE
};

enum hold take_hold(const struct queue *queue);

/* When RATE next lets a delivery through. NEVER_US if it is not in the way. */
struct instant take_reopens_at(const struct queue *queue);

/* Whether the queue is current and has a job to give. */
bool take_is_possible(const struct queue *queue);

/* Returns how many it delivered. */
size_t take_jobs(const struct take *take, deliver_fn *deliver, void *context);
