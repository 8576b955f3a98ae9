/* The requests that single calls, batches, executors and the asynchronous side all make. */
#pragma once

#include "protocol/request.h"

enum {
    TAKE_MAX_JOBS = 10000
};

/* A command whose first argument is a queue, and one whose second is an id or a receipt. */
struct request command_on_queue(const char *name, enum shape shape, bool resendable,
                                delayq_bytes queue);
struct request command_on_job(const char *name, enum shape shape, bool resendable,
                              delayq_bytes queue, delayq_bytes job);

/* JOB. A server of release 1.0 refuses to leave out the payload, and must be asked again. */
struct request command_look(delayq_bytes queue, delayq_bytes id, bool payload);

/* These two add the options of a command that lists. `state` and `cursor` may be NULL. */
struct request command_list(struct request request, const char *state, size_t count, bool payloads);
struct request command_at_cursor(struct request request, const uint64_t *cursor);

/* CHILDREN, without its CURSOR. */
struct request command_children(delayq_bytes queue, delayq_bytes id, const char *state,
                                size_t count, bool payloads);

/* Adds BACKOFF with a list of waits, if there are any. */
void command_add_backoff_steps(struct request *request, const int64_t *steps_ms, size_t count);

struct request command_of_words(size_t count, const delayq_bytes *words);
struct request command_enqueue(delayq_bytes queue, delayq_bytes payload,
                               const delayq_job_options *given);

/* TAKE or BTAKE, without its COUNT and TIMEOUT. */
struct request command_take(bool blocking, delayq_bytes queue, const delayq_take_options *given);

struct request command_ack(delayq_bytes queue, delayq_bytes receipt, delayq_bytes result);
struct request command_nack(delayq_bytes queue, delayq_bytes receipt,
                            const delayq_nack_options *given);

/*
 * For a job that is not going to run. It uses no attempt. A server of release 1.0 refuses
 * `to_its_place`, and must then be asked without.
 */
struct request command_hand_back(const delayq_delivery *delivery, bool to_its_place);
struct request command_extend_with(delayq_bytes queue, delayq_bytes receipt,
                                   const delayq_extend_options *given);
struct request command_extend(delayq_bytes queue, delayq_bytes receipt, int64_t lease_ms);
struct request command_cancel(delayq_bytes queue, delayq_bytes id);

/* PAUSE or RESUME. */
struct request command_pause(const char *name, delayq_bytes queue,
                             const delayq_pause_options *given);
