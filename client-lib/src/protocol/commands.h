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

struct request command_of_words(size_t count, const delayq_bytes *words);
struct request command_enqueue(delayq_bytes queue, delayq_bytes payload,
                               const delayq_job_options *given);

/* TAKE or BTAKE, without its COUNT and TIMEOUT. */
struct request command_take(bool blocking, delayq_bytes queue, const delayq_take_options *given);

struct request command_ack(delayq_bytes queue, delayq_bytes receipt, delayq_bytes result);
struct request command_nack(delayq_bytes queue, delayq_bytes receipt,
                            const delayq_nack_options *given);

/* For an item of a take's reply that is not going to run. It uses no attempt. */
struct request command_hand_back(const delayq_reply *item);
struct request command_extend(delayq_bytes queue, delayq_bytes receipt, int64_t lease_ms);
struct request command_cancel(delayq_bytes queue, delayq_bytes id);

/* PAUSE or RESUME. */
struct request command_pause(const char *name, delayq_bytes queue,
                             const delayq_pause_options *given);
