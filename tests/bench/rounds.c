#include "bench/rounds.h"

#include <signal.h>
#include <stdio.h>

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_numbers(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
}

double median(double *rounds)
{
    sort_numbers(rounds, ROUNDS);
    return rounds[ROUNDS / 2];
}

const char *verdict(bool met)
{
    return met ? "met" : "**missed**";
}

void report_worst(const char *name, double *rounds, const char *unit, double target)
{
    double typical = median(rounds);

    printf("| %s | %.3g %s | | | at most %.3g %s | %g %s: %s |\n", name, typical, unit,
           rounds[ROUNDS - 1], unit, target, unit, verdict(rounds[ROUNDS - 1] <= target));
}

void fill(const struct peer *peer, const struct server *server, int64_t jobs)
{
    load_run(peer, server, (struct load){ENQUEUE_ONLY, 4, 256, .jobs = jobs});
}

double restart_s(const struct peer *peer, struct server *server)
{
    server_stop(server, SIGKILL);

    int64_t start_us = g_get_monotonic_time();

    peer->spawn(server, true);
    g_assert(peer_await(peer, server) == MILLION);
    return (double)(g_get_monotonic_time() - start_us) / 1e6;
}
