/*
 * State heaps: the heaps in which a queue keeps its jobs, one for each state. A job of a named
 * group may instead be in a subheap, behind another of its group.
 *
 * A job is removed from its heap to be changed and added again after, and that is where its
 * deadlines, its receipt, the list of failing jobs and the counts of jobs and bytes are kept in
 * step with it.
 */
#pragma once

#include "core/queue.h"

/* A waiting job goes among the delayed or the ready by its timer, whichever its state said. */
void state_heaps_add(struct job *job);
void state_heaps_remove(struct job *job);

/* For a job that is in its heap: files it by the time now, or moves its lease's end, unlogged. */
void state_heaps_update(struct job *job);
void state_heaps_set_lease_end(struct job *job, int64_t end_us);

/* As job_add_more, for a job that is in its heap. Returns the job. */
struct job *state_heaps_add_more(struct job *job);

/* Call with -1 before and 1 after a change to nothing but the size of a job that is in its heap. */
void state_heaps_account(const struct job *job, int sign);

/* The time of a retry that is expected to give way, in case the clock is set back; or NEVER_US. */
struct instant job_overruled_timer(const struct job *job);

/* Whether the job has ended, and has stayed for as long as these settings keep it. */
bool job_has_stayed(const struct job_spec *job, const struct queue_settings *settings,
                    struct now now);

/* As queue_find_job, but not one that has stayed its time and has only to be removed. */
struct job *queue_find_kept_job(const struct queue *queue, struct bytes id);

/* How long the jobs in a heap of an ended state stay, beyond their keys. UNSET is for ever. */
int64_t state_heaps_stay_us(const struct queue *queue, enum job_state state, size_t half);

/* When MAXLATE drops the run. NEVER_US if it does not. */
struct instant job_late_at(const struct job *job, const struct status *status);

/* The first delayed or ready job. The queue may be NULL. */
struct job *state_heaps_first(const struct queue *queue, enum job_state state);
