#include "request/test_clock.h"

#include "core/timers.h"
#include "request/session.h"

/* Instants of the test clock that one turn may visit. */
enum {
    ADVANCE_SLICE_STEPS = 256
};

/* On a disk that is full for good, what is due cannot be logged, and the clock does not wait. */
static bool is_settled(struct store *store)
{
    return timers_wait_us(store_core(store)) > 0 && !store_core(store)->fetching.head &&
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
void test_clock_advance(struct service *service)
{
    struct core *core = store_core(service->store);

    for (size_t i = 0; i < ADVANCE_SLICE_STEPS && is_settled(service->store); i++) {
        int64_t left_us = service->advance_to_us - service->test_uptime_us;

        lateness_release(&service->lateness, UINT64_MAX, service->test_uptime_us);
        if (left_us == 0) {
            finish_advance(service);
            return;
        }
        service->test_uptime_us += core->waiters > 0 ? MIN(left_us, timers_wait_us(core)) : left_us;
        store_set_uptime(service->store, service->test_uptime_us);
        timers_catch_up_core(core);
    }
}
