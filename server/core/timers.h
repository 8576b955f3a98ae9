/*
 * What the passing of time does: jobs fall due, leases run out, alarms ring, kept jobs go.
 *
 * All of it happens in bounded slices, and queues that are behind take turns, so that a million
 * jobs falling due in one queue make no other queue's job late.
 */
#pragma once

#include "core/queue.h"

/* Does one slice of all that is due, and serves waiters. */
void timers_catch_up_core(struct core *core);

/* Does one slice for a queue. True once it is current and no waiter has a claim on its jobs. */
bool timers_catch_up_queue(struct queue *queue);

/*
 * Does what the commands so far in a transaction have brought about, and serves nobody. That is
 * little for each, but for the ended jobs that a new KEEP or KEEPDEAD lets go, and for the groups
 * that a new setting touches. On those it spends at most `steps_left`; once that is 0, the caller
 * must have the queue looked at afterwards.
 * The queue is left behind only if the log has no room, or its groups are not done.
 */
void timers_catch_up_in_transaction(struct queue *queue, size_t *steps_left);

/* Lets children go on alone whose parent has gone, for as many steps as this turn has left. */
void timers_release_children(struct core *core);

/* Lets the jobs go on whose zones have come back. */
void timers_review_zones(struct core *core);

/* A step of making the ready jobs those that are due by now, and of nothing else. False if they
 * are. */
bool timers_promote_step(struct queue *queue);

/* How long until timers_catch_up_core has work: 0 if it has some now, NEVER_US if none is in sight.
 */
int64_t timers_wait_us(const struct core *core);
