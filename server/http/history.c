#include "http/history.h"

#define SPAN_US SECONDS(5)

void history_note(struct history *history, struct service *service)
{
    const struct core *core = service->store->core;
    int64_t number = service_clock_us(service) / SPAN_US;
    struct history_span *span = &history->spans[(uint64_t)number % HISTORY_SPANS];

    if (span->number != number)
        *span = (struct history_span){.number = number};

    /* The totals start again if the store is rebuilt. */
    for (enum total total = 0; total < TOTALS; total++) {
        span->totals[total] += MAX(core->totals[total] - history->noted.totals[total], 0);
        history->noted.totals[total] = core->totals[total];
    }
    span->late_s += service->lateness.sum_s - history->noted.late_s;
    history->noted.late_s = service->lateness.sum_s;
    span->worst_late_us = MAX(span->worst_late_us, service->worst_late_us);
    service->worst_late_us = 0;
}

void history_write(const struct history *history, int64_t clock_us, struct reply *reply)
{
    static const struct history_span quiet;
    int64_t last = clock_us / SPAN_US;

    reply_list(reply, HISTORY_SPANS);
    for (int64_t number = last - HISTORY_SPANS + 1; number <= last; number++) {
        const struct history_span *span = &history->spans[(uint64_t)number % HISTORY_SPANS];

        span = span->number == number ? span : &quiet;
        reply_list(reply, 5);
        reply_integer(reply, span->totals[TOTAL_ENQUEUED]);
        reply_integer(reply, span->totals[TOTAL_ACKED]);
        reply_integer(reply, span->totals[TOTAL_FAILED]);
        reply_integer(
            reply, (int64_t)(span->late_s * 1e6 / (double)MAX(span->totals[TOTAL_DELIVERED], 1)));
        reply_integer(reply, span->worst_late_us);
    }
}
