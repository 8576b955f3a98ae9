/*
 * Turns: which of a queue's groups gives the next job, and what holds each of the others back.
 *
 * A group that may give is in a heap, by the priority of its next job and then by its place in the
 * line. One that is held back is in none, and a timer or the end of a run brings it back, so
 * nothing scans. The queue must have its `groups`, unless a function says otherwise.
 */
#pragma once

#include "core/queue.h"

/* What holds a ready job back. The first that applies is the one that is shown. */
enum hold {
    HOLD_PAUSED,
    HOLD_GROUP_PAUSED,
    HOLD_ORDER,
    HOLD_CONCURRENCY,
    HOLD_RATE,
    HOLD_GROUP_CONCURRENCY,
    HOLD_GROUP_RATE,
    HOLD_NONE
};

/* Gives the queue its `groups` if it has none, and takes them away if nothing needs them. */
struct groups *turns_begin(struct queue *queue);
void turns_end_if_unused(struct queue *queue);

/* As the job enters and leaves the queue's heaps. Only entering reviews its group. */
void turns_enter(struct job *job);
void turns_leave(struct job *job);

/* Call when anything about a group has changed. Somebody must refer to it. */
void turns_review(struct queue *queue, struct group *group);

/* The job that the queue would give, or NULL. */
struct job *turns_next_job(const struct queue *queue);

/* Call before the job is delivered: sends its group to the back of the line. */
void turns_note_delivery(struct job *job);

/* What the group holds one of its ready jobs back by. */
enum hold turns_hold(const struct queue *queue, const struct group *group, const struct job *job);

/* In an ORDERED queue, the job whose open run comes first. Otherwise, or if none is open, NULL. */
struct job *turns_open_job(const struct group *group);

/* The job that the group would give but for its limits, or else its first ready one, or NULL. */
struct job *turns_first_ready(const struct queue *queue, const struct group *group);

/* Has all groups reviewed, from this phase on, before the queue is current again. */
void turns_request_review(struct queue *queue, enum review_phase phase);
