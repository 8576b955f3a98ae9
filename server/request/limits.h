/*
 * Whether a new job or queue is accepted: its id, its queue's length, and the server's limits.
 *
 * The rules look only at a `struct usage` and at the job that has the id. A command gives them the
 * present ones and a forecast gives them those to come, so the two cannot judge differently.
 */
#pragma once

#include "core/job_edits.h"
#include "request/call.h"

/* What is in use of each thing that is limited. */
struct usage {
    int64_t length; /* of the call's queue */
    int64_t maxlen;
    int64_t group_length; /* of the group in question */
    int64_t group_maxlen;
    bool queue_exists; /* and is not idle */
    bool group_exists;
    bool holds_place; /* among max-queues */
    int64_t coming_queues;
    int64_t memory_bytes;
};

/* A group that is absent is the unnamed one. */
struct usage limits_usage(const struct call *call, struct bytes group);

/* What an ENQUEUE or JOBLOAD would do about `old`, the job that has the id, or NULL. */
enum enqueue_plan limits_plan(const struct call *call, const struct job_spec *old);

/* Applies the call's MAXWAIT, if any. `latest` is the latest definition with its id, or NULL. */
void limits_plan_wait(struct call *call, const struct job_spec *latest);

/*
 * Whether a plan that changes something may be carried out, with `old` freeing that much memory.
 * If so, it completes the call's spec and adds the job to the usage, but for the group's length.
 */
bool limits_accept_job(struct call *call, enum enqueue_plan plan, const struct job_spec *old,
                       int64_t freed_bytes, struct usage *usage);

/* The same for storing the settings of the queue or, unless that is absent, of a group. */
bool limits_accept_settings(struct call *call, struct bytes group,
                            const struct queue_settings *settings, struct usage *usage);

/* Whether maxmemory leaves room for this many more queues. */
bool limits_accept_queues(struct call *call, size_t count);

/* As much of a worker's ERROR as there is room for. */
struct bytes limits_cut_error(const struct call *call, struct bytes error);

/* What replacing the job gives back at once. A leased job stays until its delivery ends. */
int64_t limits_freed_bytes(const struct job *job);

/* About what the call's job takes in memory. */
int64_t limits_job_bytes(const struct call *call);

/* The call's queue, made if need be in the place of an idle one. */
struct queue *limits_open_queue(struct call *call);
