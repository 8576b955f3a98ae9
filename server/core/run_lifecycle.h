/*
 * The life of a run: its deliveries, its retries and its end, and what comes after it.
 *
 * What time brings about is worked out from the instant `at` when it was due to happen, so the
 * outcome is the same whether the server saw that instant or slept through it.
 */
#pragma once

#include "core/change.h"
#include "core/take_request.h"

struct delivery {
    struct bytes queue;
    struct bytes id;
    const struct job *job; /* for its payload */
    uint64_t receipt;      /* 0 with NOACK */
    uint32_t attempt;
    int64_t due_ms;
    int64_t late_us; /* since the job was ready */
};

/* The delivery is good only during the call. */
typedef void deliver_fn(void *context, const struct delivery *delivery);

void run_deliver(struct job *job, const struct lease_request *request, deliver_fn *deliver,
                 void *context);

struct nack {
    int64_t delay_us; /* UNSET: the backoff, or none for a snooze */
    struct bytes error;
    bool dead;
    bool snooze;
    bool pauses_group; /* for the delay */
    bool release;      /* a snooze that gives the job its old place */
};

/* A worker's answers, for the job that job_by_receipt gave. */
void run_ack(struct job *job, struct bytes result);
bool run_nack(struct job *job, const struct nack *nack);
bool run_extend(struct job *job, int64_t length_us, struct bytes progress);
bool run_may_extend(const struct job *job);

/*
 * The job as run_nack would leave it, or run_ack if `nack` is NULL, if it were as in `spec` by
 * then, with no replacement and under these settings. Only its definition, state, attempt and
 * due time are good, and when it ended.
 */
struct job_spec run_foresee(const struct job *job, struct job_spec spec, const struct nack *nack,
                            const struct queue_settings *settings);

void run_lapse(struct job *job, struct now at);

/* One of the waiting job's alarms has rung: MAXLATE, the next slot, or UNTIL. */
void run_alarm(struct job *job, struct instant alarm);

/* Ends the job as dead, done or expired. It may be freed. */
void run_end_job(struct job *job, struct status *status, enum job_state state, struct now at,
                 struct notes notes);

/* The job's status with the slots that have passed merged in. Counts them, so store it. */
struct status run_merged_status(struct job *job, struct now now);

/* Both clocks at an instant that has passed, or at the queue's last change if that is later. */
struct now run_time_at(const struct queue *queue, struct instant instant);
