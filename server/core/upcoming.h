/* The jobs that a queue is about to give, as far as that can be told without giving them. */
#pragma once

#include "core/queue.h"

/* How many jobs to look at, and how many bytes of their payloads. The first job always counts. */
struct reach {
    size_t jobs;
    size_t bytes;
};

/* Adds ready jobs, the next first. Among groups the order is only roughly that of the takes. */
void upcoming_ready(const struct queue *queue, struct reach reach, GPtrArray *jobs);

/* Adds delayed jobs, the earliest first, that are due by then. Returns the next after them, or
 * NULL. */
struct job *upcoming_delayed(const struct queue *queue, struct elapsed until, struct reach reach,
                             GPtrArray *jobs);
