/*
 * Going through a queue's jobs, whether they are in its heaps or in its groups' subheaps.
 *
 * Each of these is for one group or, if its name is absent, for the whole queue. The group need not
 * exist. States are a set of bits.
 */
#pragma once

#include "core/queue.h"

typedef void job_visit_fn(struct job *job, void *context);

/* In no order. The visitor must not change the heaps. For a whole queue, it may free the jobs. */
void job_walk_each(const struct queue *queue, struct bytes group, unsigned states,
                   job_visit_fn *visit, void *context);

/* One of the jobs that is cheap to remove, or NULL if there is none. */
struct job *job_walk_last(const struct queue *queue, struct bytes group, unsigned states);

/* Visits the delayed or the ready jobs in order. They must not change meanwhile. */
struct job_walk {
    struct heap_walk parts[QUEUE_MAX_PARTS];
    struct job *job; /* that it has come to, or NULL at its end */
};

void job_walk_init(struct job_walk *walk, const struct queue *queue, struct bytes group,
                   enum job_state state);
void job_walk_fini(struct job_walk *walk);
void job_walk_step(struct job_walk *walk);
