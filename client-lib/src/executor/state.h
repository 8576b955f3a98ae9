/*
 * An executor's state. Three kinds of thread share it, under its one lock:
 *
 *   the taker      blocks in BTAKE for as many jobs as fit, and puts them in `waiting`
 *   workers        move each to `running`, call the handler, and put it in `finished`
 *   the responder  sends the answers of those, and extends the leases of the running
 *
 * Only the responder frees a run, so it can use one without the lock.
 *
 * A job that runs and cannot be answered runs again. So the taker takes from a node, and accepts
 * what it gets, only while the responder has a connection to that node.
 */
#pragma once

#include "base/error.h"
#include "blocking/client.h"

#include <sys/queue.h>

enum outcome {
    OUTCOME_DONE,
    OUTCOME_FAILED,
    OUTCOME_HANDED_BACK
};

struct delayq_run {
    TAILQ_ENTRY(delayq_run) link;
    delayq_executor *executor;
    delayq_delivery *delivery;
    int64_t attend_at_ms; /* when to hand it back if it waits, or extend its lease if it runs */
    atomic_bool cancelled;

    enum outcome outcome;
    delayq_bytes result;
    delayq_bytes error;
    int64_t retry_ms; /* as in delayq_nack_options, or DELAYQ_FOREVER */
    bool pauses_group;
    bool snoozes;
    bool release_was_refused;
    bool extension_was_refused;
    delayq_batch *children; /* a guard and then each child; NULL if memory is short */
    size_t child_count;
};

struct runs {
    TAILQ_HEAD(, delayq_run) list;
    size_t count;
};

struct delayq_executor {
    delayq_executor_options options;
    delayq_handler *handler;
    void *context;
    struct request take;
    delayq_client *taker_client;
    delayq_client *responder_client;
    pthread_mutex_t responder_client_lock; /* other threads borrow it; never with `lock` */
    atomic_uint troubles; /* a bit for each error that has been reported since anything worked */
    pthread_t *threads;
    size_t thread_count; /* that have been started */

    pthread_mutex_t lock;
    pthread_cond_t has_room;    /* for the taker */
    pthread_cond_t has_job;     /* for workers */
    pthread_cond_t has_answer;  /* for the responder */
    pthread_cond_t has_changed; /* for handlers that sleep, and await_termination */
    struct runs waiting;
    struct runs running;
    struct runs finished;
    size_t recent_runs;  /* that ended since pace_since_ms */
    size_t earlier_runs; /* in the span before that */
    int64_t pace_since_ms;
    int64_t responder_wakes_at_ms;
    int64_t cut_off_at_ms; /* when a shutdown stops waiting for the server to end the take */
    bool taking;           /* the taker may still bring jobs */
    bool stopping;
    bool abandoning; /* shutdown_now */
    bool terminated;
};

void runs_add(struct runs *runs, delayq_run *run);
void runs_remove(struct runs *runs, delayq_run *run);
void run_free(delayq_run *run);

/* Without the lock: commits the children that the handler has added, and gives the run's outcome.
 */
enum outcome run_commit_children(delayq_run *run);

/* Call these two with the lock. */
void executor_hand_back(delayq_executor *executor, delayq_run *run);
int64_t executor_next_extension_ms(const delayq_executor *executor);

/* Call these two without it. */
void executor_complain(delayq_executor *executor, const char *message);

/* Counts a thread's failures in a row. Each kind of trouble is reported once for both threads. */
void executor_note_outcome(delayq_executor *executor, unsigned *failures, delayq_status status,
                           const struct error *error);
