#include "http/chart_samples.h"

#define SPAN_US SECONDS(5)

void chart_samples_note(struct chart_samples *samples, struct service *service)
{
    const struct core *core = store_core(service->store);
    int64_t number = service_clock_us(service) / SPAN_US;
    struct chart_sample *span = &samples->spans[(uint64_t)number % CHART_SAMPLES];

    if (span->number != number)
        *span = (struct chart_sample){.number = number};

    /* The totals start again if the store is rebuilt. */
    for (enum total total = 0; total < TOTALS; total++) {
        span->totals[total] += MAX(core->totals[total] - samples->noted.totals[total], 0);
        samples->noted.totals[total] = core->totals[total];
    }
    span->late_s += service->lateness.histogram.sum_s - samples->noted.late_s;
    samples->noted.late_s = service->lateness.histogram.sum_s;
    span->worst_late_us = MAX(span->worst_late_us, service->lateness.worst_us);
    service->lateness.worst_us = 0;
}

void chart_samples_write(const struct chart_samples *samples, int64_t clock_us, struct reply *reply)
{
    static const struct chart_sample quiet;
    int64_t last = clock_us / SPAN_US;

    reply_list(reply, CHART_SAMPLES);
    for (int64_t number = last - CHART_SAMPLES + 1; number <= last; number++) {
        const struct chart_sample *span = &samples->spans[(uint64_t)number % CHART_SAMPLES];

        span = span->number == number ? span : &quiet;
        reply_list(reply, 6);
        reply_integer(reply, span->totals[TOTAL_ENQUEUED]);
        reply_integer(reply, span->totals[TOTAL_ACKED]);
        reply_integer(reply, span->totals[TOTAL_FAILED]);
        reply_integer(
            reply, (int64_t)(span->late_s * 1e6 / (double)MAX(span->totals[TOTAL_DELIVERED], 1)));
        reply_integer(reply, span->worst_late_us);
        reply_integer(reply, span->totals[TOTAL_DELIVERED]);
    }
}
