/* The last ten minutes of throughput and lateness, for the charts. It needs no timer. */
#pragma once

#include "request/service.h"
#include "resp/reply.h"

enum {
    CHART_SAMPLES = 120
};

struct chart_sample {
    int64_t number; /* of spans by service_clock_us */
    int64_t totals[TOTALS];
    double late_s; /* of all its deliveries together */
    int64_t worst_late_us;
};

/* All zeroes is an empty one. */
struct chart_samples {
    struct chart_sample spans[CHART_SAMPLES];
    struct chart_sample noted; /* the service's counters, as far as they are in the spans */
};

/* Call at the end of each turn. Takes the service's worst lateness away. */
void chart_samples_note(struct chart_samples *samples, struct service *service);

/* As a list, oldest first, of [enqueued, acked, failed, mean and worst µs late, delivered]. */
void chart_samples_write(const struct chart_samples *samples, int64_t clock_us,
                         struct reply *reply);
