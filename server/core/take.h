/* Which job a worker gets. */
#pragma once

#include "core/run_lifecycle.h"
#include "core/turns.h"

/* A list of jobs stops before the job that would take it past this. */
#define LIST_MAX_BYTES (16 * MIB)

/* What the queue holds all its ready jobs back by. */
enum hold take_hold(const struct queue *queue);

/* When RATE next lets a delivery through. NEVER_US if it is not in the way. */
struct instant take_reopens_at(const struct queue *queue);

/* The job that the queue would give if take_hold allowed, or NULL. */
struct job *take_next_job(const struct queue *queue);

/* Whether the queue is current and has a job to give. */
bool take_is_possible(const struct queue *queue);

/*
 * Whether the take may go ahead, or should first wait for the cold payloads of the jobs that it
 * would get. `pins`, NULL at first, keeps those, and is the caller's to free after the take. It
 * waits only once, so another take can still leave it with a cold job. With NOACK it waits again,
 * since a cold job would hold up the log (payload_owe).
 */
bool take_has_payloads(const struct take *take, GPtrArray **pins);

/* Returns how many it delivered. Only the first may pass `most_bytes`. */
size_t take_jobs(const struct take *take, size_t most_bytes, deliver_fn *deliver, void *context);
