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

/* A size, divided by $BENCH_SHRINK for a quick trial of the benchmark itself. */
int scaled(int size);

struct comparison {
    double a; /* the medians of each side */
    double b;
    double ratio; /* the median and quartiles of a / b, pair by pair */
    double low;
    double high;
};

/* Measures `a` and `b` in pairs of rounds, and each goes first in every other pair. */
struct comparison compare(double (*measure)(const void *side), const void *a, const void *b,
                          size_t pairs);

/* A side for `compare`: a load on a running delayq, and its jobs a second. */
struct trial {
    struct server *server;
    struct load load;
};

double trial_rate(const void *trial);

/* A side for `compare_closely`: a load with no end of its own, and how to start its server. */
struct fresh_trial {
    struct server *(*start)(void);
    struct load load;
};

/* For a difference that is smaller than the machine's swings: many pairs, in very short turns. */
struct comparison compare_closely(struct fresh_trial a, struct fresh_trial b);

/* For jobs a second, and for microseconds. */
void report_rate(const char *name, struct comparison rates, double least_ratio);
void report_cost(const char *name, struct comparison costs, double most_ratio);

void report_bytes(const char *name, double bytes, double plain, double target);
