/*
 * Waiters: clients that are blocked until a queue has a job for them, or until a job ends.
 *
 * A queue that may have a job for its first waiter is stirred. Stirred queues are served in the
 * order in which those waiters arrived.
 */
#pragma once

#include "core/take.h"

struct waiter;

/* Each is called with the waiter still waiting, and must end the wait with waiter_leave. */
struct waiter_methods {
    /* take_jobs would now give it something. */
    void (*serve)(struct waiter *waiter);

    /* The job that it watches has ended or, if `job` is NULL, has been removed. */
    void (*tell)(struct waiter *waiter, const struct job *job);
    void (*time_out)(struct waiter *waiter);
};

/* Embedded in its owner. All zeroes is one that does not wait. */
struct waiter {
    const struct waiter_methods *methods;
    struct core *core;        /* NULL unless it waits */
    struct heap_node timeout; /* its serial is the waiter's arrival */
    struct take take;
    GList *links; /* one in each queue of the take */
    struct job *job;
    GList job_link;
};

/* The take is copied, and none of its queues is NULL. A timeout of 0 is for ever. */
void waiter_await_take(struct waiter *waiter, const struct waiter_methods *methods,
                       const struct take *take, int64_t timeout_us);
void waiter_await_end(struct waiter *waiter, const struct waiter_methods *methods, struct job *job,
                      int64_t timeout_us);

/* Does nothing if it does not wait. */
void waiter_leave(struct waiter *waiter);

void waiters_stir(struct queue *queue);

/* Serves one waiter or settles one queue, of those that are stirred. There must be one. */
void waiters_serve_step(struct core *core);

/* Times out one waiter, if any is due. */
bool waiters_time_out_step(struct core *core);

void waiters_tell_if_ended(struct job *job);
void waiters_tell_removed(struct job *job);

/* Both jobs are off their shelves. */
void waiters_move_watchers(struct job *from, struct job *to);
