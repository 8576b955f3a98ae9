/* What the measurements share: each is repeated for a few rounds, and reported as a table's row. */
#pragma once

#include "bench/load.h"

enum {
    ROUNDS = 5,
    MILLION = 1000000
};

#define ROUND_SECONDS 1.5

void sort_numbers(double *numbers, size_t count);

/* Sorts them. */
double median(double *rounds);

const char *verdict(bool met);

/* Given each round's worst. The target is for the worst of those. */
void report_worst(const char *name, double *rounds, const char *unit, double target);

/* Enqueues jobs that are not due for an hour. */
void fill(const struct peer *peer, const struct server *server, int64_t jobs);

/* Kills a server that has a million jobs, and times it until it counts them again. */
double restart_s(const struct peer *peer, struct server *server);
