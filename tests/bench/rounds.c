#include "bench/rounds.h"

#include <signal.h>
#include <stdio.h>

enum {
    FRESH_PAIRS = 41,
    SHORT_ROUNDS = 8
};

#define SHORT_ROUND_SECONDS 0.05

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

int scaled(int size)
{
    const char *text = g_getenv("BENCH_SHRINK");
    gint64 divisor = 1;

    if (text && !g_ascii_string_to_signed(text, 10, 1, 100, &divisor, NULL))
        g_error("BENCH_SHRINK must be from 1 to 100");
    return size / (int)divisor;
}

static struct comparison sum_up(double *of_a, double *of_b, size_t pairs)
{
    g_autofree double *ratios = g_new(double, pairs);

    g_assert(pairs > 0);
    for (size_t pair = 0; pair < pairs; pair++)
        ratios[pair] = of_a[pair] / of_b[pair];
    sort_numbers(of_a, pairs);
    sort_numbers(of_b, pairs);
    sort_numbers(ratios, pairs);
    return (struct comparison){of_a[pairs / 2], of_b[pairs / 2], ratios[pairs / 2],
                               ratios[pairs / 4], ratios[pairs * 3 / 4]};
}

struct comparison compare(double (*measure)(const void *side), const void *a, const void *b,
                          size_t pairs)
{
    g_autofree double *of_a = g_new(double, pairs);
    g_autofree double *of_b = g_new(double, pairs);

    for (size_t pair = 0; pair < pairs; pair++) {
        if (pair % 2 == 0) {
            of_a[pair] = measure(a);
            of_b[pair] = measure(b);
        } else {
            of_b[pair] = measure(b);
            of_a[pair] = measure(a);
        }
    }
    return sum_up(of_a, of_b, pairs);
}

double trial_rate(const void *trial)
{
    const struct trial *side = trial;

    return load_run(&delayq_peer, side->server, side->load).per_second;
}

/* A server is a little lucky or unlucky in where it lies, so each pair of them is one sample. */
static void race_fresh_servers(struct fresh_trial a, struct fresh_trial b, size_t first,
                               double rates[2])
{
    const struct fresh_trial *sides[] = {&a, &b};
    struct server *servers[2];

    servers[first] = sides[first]->start();
    servers[!first] = sides[!first]->start();
    a.load.seconds = b.load.seconds = SHORT_ROUND_SECONDS;
    rates[0] = rates[1] = 0;
    for (size_t round = 0; round < 2 * (size_t)SHORT_ROUNDS; round++) {
        size_t side = (first + (round + 1) / 2) % 2; /* a b b a a b ... */

        rates[side] +=
            load_run(&delayq_peer, servers[side], sides[side]->load).per_second / SHORT_ROUNDS;
    }
    peer_stop(servers[0]);
    peer_stop(servers[1]);
}

struct comparison compare_closely(struct fresh_trial a, struct fresh_trial b)
{
    size_t pairs = (size_t)MAX(scaled(FRESH_PAIRS), 1);
    double of_a[FRESH_PAIRS];
    double of_b[FRESH_PAIRS];

    for (size_t pair = 0; pair < pairs; pair++) {
        double rates[2];

        race_fresh_servers(a, b, pair % 2, rates);
        of_a[pair] = rates[0];
        of_b[pair] = rates[1];
    }
    return sum_up(of_a, of_b, pairs);
}

static void report_ratio(struct comparison result, double target, bool met)
{
    printf(" | | %.2fx, half of the rounds from %.2fx to %.2fx | %gx: %s |\n", result.ratio,
           result.low, result.high, target, verdict(met));
}

void report_rate(const char *name, struct comparison rates, double least_ratio)
{
    printf("| %s | %.1fk/s against %.1fk/s |", name, rates.a / 1000, rates.b / 1000);
    report_ratio(rates, least_ratio, rates.ratio >= least_ratio);
}

void report_cost(const char *name, struct comparison costs, double most_ratio)
{
    printf("| %s | %.1f against %.1f µs |", name, costs.a, costs.b);
    report_ratio(costs, most_ratio, costs.ratio <= most_ratio);
}

void report_bytes(const char *name, double bytes, double plain, double target)
{
    printf("| %s | %.0f against %.0f | | | %.1f more | %g more: %s |\n", name, bytes, plain,
           bytes - plain, target, verdict(bytes - plain <= target));
}
