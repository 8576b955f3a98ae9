#include "request/background.h"

#include "base/report.h"
#include "request/test_clock.h"

#include <inttypes.h>

static bool has_drained(const struct service *service)
{
    const struct core *core = store_core(service->store);

    return service->stop == STOP_DRAINING && service->advance_to_us == NEVER_US &&
           (core->jobs[JOB_LEASED] == 0 || core->now.elapsed.us >= service->drain_until.us);
}

void background_work(struct service *service)
{
    service->catching_up = service->has_unfinished = false;

    /* On the test clock, a commit takes no time. */
    lateness_release(&service->lateness, store_core(service->store)->committed,
                     service_clock_us(service));
    store_work(service->store);
    if (service->advance_to_us != NEVER_US)
        test_clock_advance(service);
    if (has_drained(service)) {
        report(REPORT_NOTICE, "stopping after the drain, with %" PRId64 " leases open",
               store_core(service->store)->jobs[JOB_LEASED]);
        service->stop = STOP_NOW;
    }
}

int64_t background_wait_us(const struct service *service)
{
    const struct core *core = store_core(service->store);
    int64_t wait_us = store_wait_us(service->store);

    if (has_drained(service) || service->has_unfinished ||
        ((service->catching_up || service->advance_to_us != NEVER_US) && core_has_room(core)))
        return 0;
    if (service_has_test_clock(service) && wait_us > 0)
        wait_us = NEVER_US;
    if (core->jobs_lacking_zone > 0)
        wait_us = MIN(wait_us, MAX(service->zones_retry_us - service->uptime_us, 0));
    if (service_has_test_clock(service))
        return wait_us;
    if (service->stop == STOP_DRAINING && service->drain_until.us != NEVER_US)
        return MIN(wait_us, service->drain_until.us - core->now.elapsed.us);
    return wait_us;
}
