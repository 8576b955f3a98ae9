/*
 * The forecast: whether every command of a guarded EXEC would be accepted, before any is run.
 *
 * It follows what each command would do to the ids, the settings and the usage that later ones are
 * judged by. Where it cannot tell whether an id will be free, the job must be acceptable either
 * way. It changes nothing else, and a function that returns false has set the call's failure.
 */
#pragma once

#include "core/run_lifecycle.h"
#include "request/foreseen.h"

bool forecast_enqueue(struct forecast *forecast, struct call *call);

/* These three are for the job whose id is the call's second argument. */
bool forecast_cancel(struct forecast *forecast, struct call *call);
bool forecast_retry(struct forecast *forecast, struct call *call);
void forecast_reschedule(struct forecast *forecast, struct call *call, struct instant due);

/* Gives the state of a job in the call's queue. Fails unless the job is sure to be there. */
bool forecast_job_state(struct forecast *forecast, struct call *call, struct bytes id,
                        enum job_state *state);

/* For a job that forecast_job_state has found. */
void forecast_resume(struct forecast *forecast, struct call *call, struct bytes id);

/* An ACK if `nack` is NULL, and otherwise a NACK. The job may be NULL. */
void forecast_answer(struct forecast *forecast, struct call *call, const struct job *present,
                     const struct nack *nack);

/* The job may be NULL. */
void forecast_extend(struct forecast *forecast, struct call *call, const struct job *present);

/* A take with NOACK, which may end any job that waits in the call's queues. */
void forecast_blind_take(struct forecast *forecast, struct call *call);

/* Those of a group or, if that is absent, of the queue. */
struct queue_settings forecast_settings(struct forecast *forecast, struct call *call,
                                        struct bytes group);
bool forecast_set_settings(struct forecast *forecast, struct call *call, struct bytes group,
                           const struct queue_settings *settings);
