/* Whether a new job is accepted: its id, its queue's length, and the server's limits. */
#pragma once

#include "command/command.h"

/* Runs an ENQUEUE or JOBLOAD whose spec has been made. */
bool intake_run(struct call *call);

/* What the commands so far in a guarded EXEC would add. */
struct forecast {
    GHashTable *lengths; /* a queue's name, to the number of jobs added to it */
    GHashTable *ids;     /* a queue's name and an id */
    int64_t queues;
    int64_t memory_bytes;
};

void forecast_init(struct forecast *forecast);
void forecast_fini(struct forecast *forecast);

/* False if intake_run would refuse the call after those so far. Changes only the forecast. */
bool forecast_add(struct forecast *forecast, struct call *call);

/* Whether max-queues leaves a place for the call's queue, after `coming` others. */
bool intake_has_place(struct call *call, int64_t coming);

/* Whether maxmemory leaves room for this much more. */
bool intake_has_memory(struct call *call, int64_t bytes);

/* The call's queue, made if need be in the place of an idle one. */
struct queue *intake_open_queue(struct call *call);
