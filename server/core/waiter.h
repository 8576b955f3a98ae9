/*
 * Waiters: clients that are blocked until a queue has a job for them, or until a job ends.
 *
 * A queue that may have a job for its first waiter is servable. Such queues are served in the
 * order in which those waiters arrived.
 */
#pragma once

#include "core/take_request.h"

struct waiter;

/* Each is called with the waiter still waiting, and must end the wait with waiter_leave. */
struct waiter_methods {
    /* take_jobs would now give it something. False if it goes on waiting, for a payload
     * or, having set lacks_room, until waiter_retry. */
    bool (*serve)(struct waiter *waiter);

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
    bool lacks_room; /* for its reply. Unlike a read, that holds up no command on its queues */
};

/* The take is copied, and none of its queues is NULL. A timeout of 0 is for ever. */
void waiter_await_take(struct waiter *waiter, const struct waiter_methods *methods,
                       const struct take *take, int64_t timeout_us);

/* The job must have an extra. */
void waiter_await_end(struct waiter *waiter, const struct waiter_methods *methods, struct job *job,
                      int64_t timeout_us);

/* Does nothing if it does not wait. */
void waiter_leave(struct waiter *waiter);

/* Has it served again, if it lacked room. */
void waiter_retry(struct waiter *waiter);

/* Call when the queue may have a job to give. */
void waiters_notify(struct queue *queue);

/* The queue's first waiter waits for a read, and nobody is served until some transfer has ended. */
void waiters_begin_fetching(struct queue *queue);
void waiters_end_fetching(struct core *core);

/* The queue must have a waiter. */
int64_t waiters_first_arrival(const struct queue *queue);

/* Times out one waiter, if any is due. */
bool waiters_time_out_step(struct core *core);

void waiters_tell_if_ended(struct job *job);
void waiters_tell_removed(struct job *job);

/* Both jobs are out of their heaps. */
void waiters_move_watchers(struct job *from, struct job *to);
