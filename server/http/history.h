/* The last ten minutes of throughput and lateness, for the charts. It needs no timer. */
#pragma once

#include "command/service.h"
#include "resp/reply.h"

enum {
    HISTORY_SPANS = 120
};

struct history_span {
    int64_t number; /* of spans by service_clock_us */
    int64_t totals[TOTALS];
    double late_s; /* of all its deliveries together */
    int64_t worst_late_us;
};

/* All zeroes is an empty one. */
struct history {
    struct history_span spans[HISTORY_SPANS];
    struct history_span noted; /* the service's counters, as far as they are in the spans */
};

/* Call at the end of each turn. Takes the service's worst lateness away. */
void history_note(struct history *history, struct service *service);

/* As a list, oldest first, of [enqueued, acked, failed, mean lateness, worst lateness] in µs. */
void history_write(const struct history *history, int64_t clock_us, struct reply *reply);
