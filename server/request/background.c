#include "request/background.h"

#include "base/report.h"
#include "core/catch_up.h"
#include "request/session.h"

#include <inttypes.h>

/* Instants of the test clock that one turn may visit. */
enum {
    ADVANCE_SLICE_STEPS = 256
};

/* On a disk that is full for good, what is due cannot be logged, and the clock does not wait. */
static bool is_settled(struct store *store)
{
    return catch_up_wait_us(store_core(store)) > 0 &&
           (core_has_room(store_core(store)) || store_admit(store, WRITE_WORK, 0) == ADMIT_FULL);
}

static void finish_advance(struct service *service)
{
    struct session *session = g_steal_pointer(&service->advancer);

    service->advance_to_us = NEVER_US;
    store_log_time(service->store);
    if (session) {
        reply_integer(&session->reply, floor_ms(store_core(service->store)->now.wall.us));
        session_wake(session);
    }
}

/* With nobody waiting, nothing depends on the instants in between, and the clock can leap. */
static void advance_test_clock(struct service *service)
{
    struct core *core = store_core(service->store);

    for (size_t i = 0; i < ADVANCE_SLICE_STEPS && is_settled(service->store); i++) {
        int64_t left_us = service->advance_to_us - service->test_uptime_us;

        if (left_us == 0) {
            finish_advance(service);
            return;
        }
        service->test_uptime_us +=
            core->waiters > 0 ? MIN(left_us, catch_up_wait_us(core)) : left_us;
        store_set_uptime(service->store, service->test_uptime_us);
        catch_up_core(core);
    }
}

static bool has_drained(const struct service *service)
{
    const struct core *core = store_core(service->store);

    return service->stop == STOP_DRAINING && service->advance_to_us == NEVER_US &&
           (core->jobs[JOB_LEASED] == 0 || core->now.elapsed.us >= service->drain_until.us);
}

void background_work(struct service *service)
{
    service->catching_up = false;
    store_work(service->store);
    if (service->advance_to_us != NEVER_US)
        advance_test_clock(service);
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

    if (has_drained(service) ||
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
