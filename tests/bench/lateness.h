/* How late jobs reach a worker that is waiting for them. */
#pragma once

#include "bench/load.h"
#include "bench/visitor.h"

enum {
    LATENESS_JOBS = 2000
};

/* Fills in the lateness of each job, in milliseconds and ascending. */
void lateness_measure(const struct peer *peer, double *late_ms);

/* The worst in a quiet queue of delayq while a million jobs fall due in another and are purged. */
double lateness_beside_a_flood_ms(void);

/* The worst while compaction copies jobs, of which there are a million. */
double lateness_beside_compaction_ms(void);

/* The worst while pages and metrics are fetched, with a million jobs in 10,000 queues. */
double lateness_beside_visits_ms(struct visits *visits);
