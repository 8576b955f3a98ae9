#include "command/service.h"

#include "base/duration.h"
#include "base/report.h"
#include "command/node.h"
#include "command/session.h"
#include "core/catch_up.h"

#include <inttypes.h>

#define ZONES_RETRY_US SECONDS(1)

/* Instants of the test clock that one turn may visit. */
enum {
    ADVANCE_SLICE_STEPS = 256
};

void service_init(struct service *service, struct settings *settings, struct store *store,
                  uint64_t seed)
{
    struct random random = {seed};

    *service = (struct service){.settings = settings,
                                .store = store,
                                .client_limit = SIZE_MAX,
                                .advance_to_us = NEVER_US,
                                .listed = g_array_new(false, false, sizeof(struct bytes)),
                                .queues = g_ptr_array_new()};
    for (size_t i = 0; i + 1 < sizeof service->run_id; i++)
        service->run_id[i] = "0123456789abcdef"[random_below(&random, 16)];
    store->simulated = service_has_test_clock(service);
    node_refresh(service);
}

void service_fini(struct service *service)
{
    g_clear_pointer(&service->peers, g_array_unref);
    g_array_unref(service->listed);
    g_ptr_array_unref(service->queues);
}

bool service_check_clock(const struct service *service, struct failure *failure)
{
    const struct store *store = service->store;
    int64_t jobs = core_job_count(store->core);

    /* The test clock is no source that another reading could be compared with. */
    if (!service_has_test_clock(service) || service->settings->force_test_clock || jobs == 0 ||
        store->stamp.source == 0)
        return true;
    return fail(failure,
                "this store has %" PRId64 " job%s on the real clock, and the test clock would "
                "change their times for good; use an empty directory, or on a copy add "
                "--force-test-clock yes",
                jobs, jobs == 1 ? "" : "s");
}

static void retry_zones(struct service *service)
{
    struct core *core = service->store->core;

    if (zones_missing(core->zones) == 0 || service->uptime_us < service->zones_retry_us)
        return;
    service->zones_retry_us = service->uptime_us + ZONES_RETRY_US;
    if (!zones_retry(core->zones))
        return;
    catch_up_zones(core);
    report(REPORT_NOTICE, "a time zone that was missing is back, and its jobs go on");
}

void service_resume(struct service *service, struct clock_reading reading)
{
    node_refresh(service);
    if (node_is_shared(service)) {
        reading.source = service->standing.clock_source;
        reading.source_offset_us = service->standing.clock_offset_us;
    }
    if (service_has_test_clock(service))
        reading = (struct clock_reading){
            .uptime_us = service->test_uptime_us,
            .wall = {service->settings->test_clock_us + service->test_uptime_us}};
    store_resume(service->store, reading);
    if (service->store->core->jobs_lacking_zone > 0)
        report(REPORT_WARNING,
               "%" PRId64 " jobs wait for a time zone that this system lacks; FAILING lists them, "
               "and they go on when tzdata has it again",
               service->store->core->jobs_lacking_zone);
}

/* While loading, the core's time is only for INFO and TIME. Each batch sets it again. */
void service_set_uptime(struct service *service, int64_t uptime_us)
{
    service->uptime_us = uptime_us;
    node_check_lease(service);
    if (!service_has_test_clock(service))
        store_set_uptime(service->store, uptime_us);
    retry_zones(service);
}

void service_set_clocks(struct service *service, struct clock_reading reading)
{
    int64_t before_us = service->store->timeline.wall_offset_us;

    if (service_has_test_clock(service) || !store_set_clocks(service->store, reading) ||
        service->store->loading)
        return;

    int64_t step_us = service->store->timeline.wall_offset_us - before_us;

    report(REPORT_NOTICE,
           "the system clock was set %s by %s; AT, UNTIL and CRON follow it, and delays do not",
           step_us > 0 ? "forward" : "back",
           duration_format(MAX(ABS(step_us), MILLISECONDS(1))).text);
}

/* On a disk that is full for good, what is due cannot be logged, and the clock does not wait. */
static bool is_settled(struct store *store)
{
    return catch_up_wait_us(store->core) > 0 &&
           (core_has_room(store->core) || store_admit(store, WRITE_WORK, 0) == ADMIT_FULL);
}

static void finish_advance(struct service *service)
{
    struct session *session = g_steal_pointer(&service->advancer);

    service->advance_to_us = NEVER_US;
    service->store->needs_stamp = true;
    if (session) {
        reply_integer(&session->reply, floor_ms(service->store->core->now.wall.us));
        session_wake(session);
    }
}

/* With nobody waiting, nothing depends on the instants in between, and the clock can leap. */
static void advance_test_clock(struct service *service)
{
    struct core *core = service->store->core;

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
    const struct core *core = service->store->core;

    return service->stop == STOP_DRAINING && service->advance_to_us == NEVER_US &&
           (core->jobs[JOB_LEASED] == 0 || core->now.elapsed.us >= service->drain_until.us);
}

void service_work(struct service *service)
{
    service->catching_up = false;
    store_work(service->store);
    if (service->advance_to_us != NEVER_US)
        advance_test_clock(service);
    if (has_drained(service)) {
        report(REPORT_NOTICE, "stopping after the drain, with %" PRId64 " leases open",
               service->store->core->jobs[JOB_LEASED]);
        service->stop = STOP_NOW;
    }
}

int64_t service_wait_us(const struct service *service)
{
    const struct core *core = service->store->core;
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

void service_apply_settings(struct service *service)
{
    struct log *log = service->store->log;

    report_set_level((enum report_level)service->settings->loglevel);
    log->methods->set_sync(log, (enum log_sync)service->settings->appendfsync);
}

size_t service_max_clients(const struct service *service)
{
    return MIN((size_t)service->settings->maxclients, service->client_limit);
}
