/*
 * Shelves: the heaps in which a queue keeps its jobs, one for each state.
 *
 * A job is taken off its shelf to be changed and put back after, and that is where its deadlines,
 * its receipt, the list of failing jobs and the counts of jobs and bytes are kept in step with it.
 */
#pragma once

#include "core/queue.h"

/* A waiting job goes among the delayed or the ready by its timer, whichever its state said. */
void shelf_put(struct job *job);
void shelf_take(struct job *job);

/* Moves the timer of a job that is on its shelf. Nothing is logged. */
void shelf_set_timer(struct job *job, int64_t timer_us);

/* How long the jobs on the shelf of an ended state stay, beyond their keys. UNSET is for ever. */
int64_t shelf_stay_us(const struct queue *queue, enum job_state state, size_t side);

/* When MAXLATE drops the run. NEVER_US if it does not. */
struct instant shelf_late_at(const struct job *job, const struct status *status);

/* Of two waiting jobs in one state, the one that comes first. Either may be NULL. */
struct job *shelf_earlier(struct job *a, struct job *b);

/* The first delayed or ready job. The queue may be NULL. */
struct job *shelf_first(const struct queue *queue, enum job_state state);
