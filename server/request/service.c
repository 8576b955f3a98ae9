#include "request/service.h"

#include "base/duration.h"
#include "base/report.h"
#include "core/timers.h"

#include <inttypes.h>

#define ZONES_RETRY_US SECONDS(1)

void service_init(struct service *service, struct settings *settings, struct store *store,
                  const struct command_set *commands, uint64_t seed)
{
    struct random random = {seed};

    *service = (struct service){.settings = settings,
                                .store = store,
                                .commands = commands,
                                .client_limit = SIZE_MAX,
                                .advance_to_us = NEVER_US,
                                .listed = g_array_new(false, false, sizeof(struct bytes)),
                                .queues = g_ptr_array_new()};
    service->acl_text = g_strdup("");
    users_define(&service->users, users_new(), settings->aclfile[0], settings->requirepass);
    audit_init(&service->audit);
    lateness_init(&service->lateness);
    for (size_t i = 0; i + 1 < sizeof service->run_id; i++)
        service->run_id[i] = "0123456789abcdef"[random_below(&random, 16)];
    if (service_has_test_clock(service))
        store_use_test_clock(store);
    spill_set_limit(store_spill(store), store_core(store), settings->payload_memory_bytes);
    store_core(store)->memory_limit = settings->maxmemory_bytes;
    service->peers = store_get_cluster_status(store, &service->cluster);
}

void service_fini(struct service *service)
{
    slowlog_trim(&service->slowlog, 0);
    audit_fini(&service->audit);
    lateness_fini(&service->lateness);
    refusals_clear(&service->refusals);
    users_fini(&service->users);
    g_free(service->acl_text);
    g_clear_pointer(&service->peers, g_array_unref);
    g_array_unref(service->listed);
    g_ptr_array_unref(service->queues);
}

bool service_check_clock(const struct service *service, struct failure *failure)
{
    const struct store *store = service->store;
    int64_t jobs = core_job_count(store_core(store));

    /* The test clock is no source that another reading could be compared with. */
    if (!service_has_test_clock(service) || service->settings->force_test_clock || jobs == 0 ||
        store_stamp(store)->source == 0)
        return true;
    return fail(failure,
                "this store has %" PRId64 " job%s on the real clock, and the test clock would "
                "change their times for good; use an empty directory, or on a copy add "
                "--force-test-clock yes",
                jobs, jobs == 1 ? "" : "s");
}

static void retry_zones(struct service *service)
{
    struct core *core = store_core(service->store);

    if (zones_missing(core->zones) == 0 || service->uptime_us < service->zones_retry_us)
        return;
    service->zones_retry_us = service->uptime_us + ZONES_RETRY_US;
    if (!zones_retry(core->zones))
        return;
    timers_review_zones(core);
    report(REPORT_NOTICE, "a time zone that was missing is back, and its jobs go on");
}

void service_resume(struct service *service, struct clock_reading reading)
{
    if (service->peers) {
        reading.source = service->cluster.clock_source;
        reading.source_offset_us = service->cluster.clock_offset_us;
    }
    if (service_has_test_clock(service))
        reading = (struct clock_reading){
            .uptime_us = service->test_uptime_us,
            .wall = {service->settings->test_clock_us + service->test_uptime_us}};
    lateness_drop_held(&service->lateness);
    store_resume(service->store, reading);
    store_limit_history(service->store, service->settings->history_memory_bytes);
    if (service->settings->maxmemory_bytes > 0 &&
        store_memory_bytes(service->store) > service->settings->maxmemory_bytes)
        report(REPORT_WARNING, "the jobs that were loaded pass maxmemory, so new ones are refused");
    if (store_core(service->store)->jobs_lacking_zone > 0)
        report(REPORT_WARNING,
               "%" PRId64 " jobs wait for a time zone that this system lacks; FAILING lists them, "
               "and they go on when tzdata has it again",
               store_core(service->store)->jobs_lacking_zone);
}

/* While loading, the core's time is only for INFO and TIME. Each batch sets it again. */
void service_set_uptime(struct service *service, int64_t uptime_us)
{
    service->uptime_us = uptime_us;
    turn_times_begin(&service->turns, uptime_us);
    if (!service_has_test_clock(service))
        store_set_uptime(service->store, uptime_us);
    retry_zones(service);
}

void service_set_clocks(struct service *service, struct clock_reading reading)
{
    int64_t step_us =
        service_has_test_clock(service) ? 0 : store_set_clocks(service->store, reading);

    if (step_us == 0 || store_is_loading(service->store))
        return;
    report(REPORT_NOTICE,
           "the system clock was set %s by %s; AT, UNTIL and CRON follow it, and delays do not",
           step_us > 0 ? "forward" : "back",
           duration_format(MAX(ABS(step_us), MILLISECONDS(1))).text);
}

void service_apply_settings(struct service *service)
{
    report_set_level((enum report_level)service->settings->loglevel);
    slowlog_trim(&service->slowlog, (size_t)service->settings->slowlog_max_len);
    spill_set_limit(store_spill(service->store), store_core(service->store),
                    service->settings->payload_memory_bytes);
    store_set_sync(service->store, (enum log_sync)service->settings->appendfsync);
    store_limit_history(service->store, service->settings->history_memory_bytes);
    store_core(service->store)->memory_limit = service->settings->maxmemory_bytes;
}

size_t service_max_clients(const struct service *service)
{
    return MIN((size_t)service->settings->maxclients, service->client_limit);
}
