#include "loop.h"

#include "base/report.h"
#include "base/trimmer.h"
#include "cluster/leadership.h"
#include "cluster/node.h"
#include "cluster/sentinel_commands.h"
#include "http/http.h"
#include "net/listeners.h"
#include "net/notify.h"
#include "net/system_clock.h"
#include "request/background.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define PROGRESS_US SECONDS(1)
#define FAREWELL_US SECONDS(2) /* for clients to read their last replies */

enum {
    OWN_DESCRIPTORS = 48 /* kept from clients, so that the log can always open a file */
};

struct loop {
    struct service *service;
    struct configuration *configuration;
    struct store *store;
    struct connections connections;
    struct listeners *listeners; /* NULL once stopping */
    struct http *http;           /* likewise, and without an http-port */
    struct trimmer trimmer;
    GPtrArray *events;
    int timer;
    int clock_watch;
    int64_t timer_at_us; /* an uptime, as are the three below */
    int64_t started_us;
    int64_t progress_at_us;
    int64_t farewell_until_us;
    struct failure *failure;
    bool failed;
    bool stands_by; /* and has said so */
    bool has_resigned;
    bool stays_awake; /* the turn has no work for the next, but a commit is about to end */
};

/* A thread that is held up between two clocks would see a step that is none. */
static struct clock_reading read_clocks(uint64_t source)
{
    struct clock_reading reading = {.source = source};

    for (int64_t gap_us = INT64_MAX, tries = 0; gap_us > 20 && tries < 10; tries++) {
        int64_t before_us = system_clock_uptime_us();

        reading.wall = system_clock_wall();
        reading.uptime_us = system_clock_uptime_us();
        gap_us = reading.uptime_us - before_us;
    }
    return reading;
}

static void on_timer(evutil_socket_t descriptor, short what, void *context)
{
    (void)descriptor;
    (void)what;
    ((struct loop *)context)->timer_at_us = NEVER_US;
}

static void on_clock_step(evutil_socket_t descriptor, short what, void *context)
{
    struct loop *loop = context;

    (void)what;
    system_clock_rearm(descriptor);
    service_set_clocks(loop->service, read_clocks(store_clock_source(loop->store)));
}

static void on_log_change(evutil_socket_t descriptor, short what, void *context)
{
    struct loop *loop = context;

    (void)descriptor;
    (void)what;
    node_refresh(loop->service);
    leadership_set_uptime(loop->service, system_clock_uptime_us());

    bool was_committing = store_is_committing(loop->store);

    loop->failed = loop->failed || !store_poll(loop->store, loop->failure);
    if (was_committing && !store_is_committing(loop->store))
        pacing_note_commit(&loop->connections.pacing, loop->service->uptime_us,
                           loop->service->turns.busy_us);
}

static void on_transfers(evutil_socket_t descriptor, short what, void *context)
{
    struct loop *loop = context;

    (void)descriptor;
    (void)what;
    service_set_uptime(loop->service, system_clock_uptime_us());
    loop->failed = loop->failed ||
                   !store_collect_transfers(loop->store, loop->service->uptime_us, loop->failure);
    connections_note_reads(&loop->connections);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    struct loop *loop = context;

    (void)what;
    report(REPORT_NOTICE, "stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    loop->service->stop = STOP_NOW;
}

static void on_hangup(evutil_socket_t number, short what, void *context)
{
    struct loop *loop = context;
    struct failure failure;

    (void)number;
    (void)what;
    if (!report_open(loop->service->settings->logfile, &failure))
        report(REPORT_WARNING, "%s", failure.text);
    if (loop->service->stop != STOP_NOW)
        configuration_reload(loop->configuration, loop->service);
}

static void watch(struct loop *loop, int descriptor, short what, event_callback_fn callback)
{
    struct event *event =
        event_new(loop->connections.base, descriptor, (short)(what | EV_PERSIST), callback, loop);

    event_add(event, NULL);
    g_ptr_array_add(loop->events, event);
}

static void finish_loading(struct loop *loop)
{
    struct service *service = loop->service;
    const struct core *core = store_core(loop->store);
    const char *remark =
        service_has_test_clock(service) ? "; time stands still on the test clock" : "";

    loop->failed =
        !service_check_clock(service, loop->failure) || !store_start(loop->store, loop->failure);
    if (loop->failed)
        return;
    node_refresh(service);
    service_resume(service, read_clocks(system_clock_boot_id()));
    if (node_is_shared(service))
        report(REPORT_NOTICE,
               "ready, as the leader in epoch %" PRIu64 ", with %" PRId64 " jobs in %zu queues%s",
               service->cluster.epoch, core_job_count(core), core->kept_queues, remark);
    else
        report(REPORT_NOTICE, "ready, with %" PRId64 " jobs in %zu queues loaded in %.2f s%s",
               core_job_count(core), core->kept_queues,
               (double)(system_clock_uptime_us() - loop->started_us) / 1e6, remark);
    notify_supervisor("READY=1");
}

static void report_progress(struct loop *loop, enum log_read result)
{
    const struct log_status *status = store_log_status(loop->store);
    bool stands_by = !service_is_loading(loop->service);

    if (stands_by && !loop->stands_by) {
        report(REPORT_NOTICE, "ready, as a standby in epoch %" PRIu64 ", with %" PRId64 " jobs",
               loop->service->cluster.epoch, core_job_count(store_core(loop->store)));
        notify_supervisor("READY=1");
    } else if (!stands_by && result == LOG_BATCH &&
               system_clock_uptime_us() >= loop->progress_at_us) {
        loop->progress_at_us = system_clock_uptime_us() + PROGRESS_US;
        report(REPORT_NOTICE, "loading: %" PRIu64 " of %" PRIu64 " MiB", status->read_bytes / MIB,
               status->used_bytes / MIB);
        notify_supervisor("EXTEND_TIMEOUT_USEC=60000000");
    }
    loop->stands_by = stands_by;
}

/* A timer that is set too early only costs a turn, so it is moved only to make it earlier. */
static void wake_by(struct loop *loop, int64_t uptime_us)
{
    struct itimerspec when = {.it_value = {uptime_us / SECONDS(1), uptime_us % SECONDS(1) * 1000}};

    if (uptime_us >= loop->timer_at_us)
        return;
    loop->timer_at_us = uptime_us;
    timerfd_settime(loop->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

/* Goes on with the requests that wait. Returns whether any could go on further at once. */
static bool resume_requests(struct loop *loop)
{
    connections_resume(&loop->connections);
    return loop->http && http_work(loop->http);
}

static void send_replies(struct loop *loop)
{
    connections_settle(&loop->connections);
    if (loop->http)
        http_settle(loop->http);
}

/* Each kind of turn returns whether the next has work already. */

/* For a node that does not serve queues, but answers what it can. */
static bool stand_aside(struct loop *loop)
{
    bool has_more = resume_requests(loop);

    send_replies(loop);
    return has_more || loop->connections.runnable.head || loop->service->stop != STOP_NO;
}

static bool load(struct loop *loop)
{
    enum log_read result = store_load_step(loop->store, loop->failure);

    loop->failed = result == LOG_DAMAGED;
    loop->service->leadership = LEADERSHIP_HELD;
    node_refresh(loop->service);
    if (result == LOG_END) {
        finish_loading(loop);
        return true;
    }
    report_progress(loop, result);
    return stand_aside(loop) || result != LOG_WAIT;
}

static void flush_or_wait(struct loop *loop, bool is_crowded)
{
    struct pacing *pacing = &loop->connections.pacing;
    int64_t until_us = pacing_wait_until_us(pacing, loop->service->uptime_us);
    bool was_committing = store_is_committing(loop->store);

    if (until_us > 0 && !is_crowded) {
        wake_by(loop, until_us);
        return;
    }
    store_flush(loop->store);
    if (!was_committing && store_is_committing(loop->store))
        pacing_note_seal(pacing, loop->service->uptime_us);
}

static bool serve(struct loop *loop)
{
    struct service *service = loop->service;
    struct store *store = loop->store;

    background_work(service);

    bool has_more = resume_requests(loop);

    /* A request that waited for the open batch to leave can run as soon as it has. */
    bool was_crowded = !core_has_room(store_core(store));

    flush_or_wait(loop, was_crowded);
    send_replies(loop);

    int64_t wait_us = background_wait_us(service);

    if (wait_us == 0 || has_more || !node_serves(service) || loop->connections.runnable.head ||
        (was_crowded && core_has_room(store_core(store))))
        return true;
    if (store_is_about_to_commit(store)) {
        loop->stays_awake = true;
        return true;
    }
    if (wait_us != NEVER_US)
        wake_by(loop, store_uptime_after(store, wait_us));
    return service->stop == STOP_NOW;
}

static void mind_leadership(struct loop *loop)
{
    while (leadership_review(loop->service)) {
        if (loop->http)
            http_abort(loop->http);
        connections_abort(&loop->connections);
    }
    wake_by(loop, leadership_ends_us(loop->service));
}

static bool has_committed_all(const struct loop *loop)
{
    return node_horizon(loop->service) <= store_committed(loop->store);
}

/* Returns whether the server can now exit. */
static bool wind_down(struct loop *loop)
{
    if (loop->listeners) {
        notify_supervisor("STOPPING=1");
        g_clear_pointer(&loop->listeners, listeners_free);
        connections_stop(&loop->connections);
    }
    if (!store_is_loading(loop->store))
        store_flush(loop->store);
    send_replies(loop);
    if (!has_committed_all(loop))
        return false;
    g_clear_pointer(&loop->http, http_free);
    if (!loop->has_resigned)
        store_resign(loop->store);
    loop->has_resigned = true;
    loop->farewell_until_us = MIN(loop->farewell_until_us, system_clock_uptime_us() + FAREWELL_US);
    wake_by(loop, loop->farewell_until_us);
    return !loop->service->sessions.head || system_clock_uptime_us() >= loop->farewell_until_us;
}

/* Returns whether the next turn has more to submit. */
static bool submit_transfers(struct loop *loop)
{
    int64_t now_us = loop->service->uptime_us;
    int64_t again_us = store_submit_transfers(loop->store, now_us);

    if (again_us > now_us)
        wake_by(loop, again_us);
    return again_us <= now_us;
}

/* Replies count in large steps, so that ordinary traffic begins no pass. */
static void trim_memory(struct loop *loop)
{
    const size_t step = 16 * MIB;
    int64_t used_bytes = store_held_bytes(loop->store) + store_core(loop->store)->history_bytes;
    struct reply_room *room = &loop->connections.room;

    trimmer_note_peak(&loop->trimmer, used_bytes + (int64_t)(room->most_bytes / step * step));
    room->most_bytes = 0;
    used_bytes += (int64_t)(room->bytes / step * step);
    wake_by(loop, trimmer_work(&loop->trimmer, used_bytes, loop->service->uptime_us));
}

static void turn_until_stopped(struct loop *loop)
{
    struct service *service = loop->service;

    while (!loop->failed) {
        bool busy = false;

        leadership_set_uptime(service, system_clock_uptime_us());
        if (!loop->has_resigned)
            mind_leadership(loop);
        sentinel_publish(service);
        wake_by(loop, audit_flush(&service->audit, service->uptime_us));
        if (service->stop == STOP_NOW) {
            if (wind_down(loop))
                return;
        } else if (node_serves(service)) {
            busy = serve(loop);
        } else {
            busy = store_is_loading(loop->store) || !service->cluster.leads ? load(loop)
                                                                            : stand_aside(loop);
        }
        busy |= submit_transfers(loop);
        trim_memory(loop);
        turn_times_end(&service->turns, system_clock_uptime_us());
        if (loop->stays_awake)
            sched_yield();
        loop->stays_awake = false;
        if (!loop->failed)
            event_base_loop(loop->connections.base,
                            busy ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE);
    }
}

static void claim_descriptors(struct service *service)
{
    size_t own = OWN_DESCRIPTORS + (service->settings->http_port ? HTTP_MAX_CONNECTIONS : 0);
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    service->client_limit = MAX(limit.rlim_cur, own + 1) - own;
    if (service->client_limit < (size_t)service->settings->maxclients)
        report(REPORT_WARNING,
               "the limit on open files (ulimit -n) allows only %zu clients, which is fewer than "
               "maxclients",
               service->client_limit);
}

static struct event_base *new_base(void)
{
    struct event_config *config = event_config_new();

    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    event_config_require_features(config, EV_FEATURE_ET | EV_FEATURE_EARLY_CLOSE);

    struct event_base *base = event_base_new_with_config(config);

    event_config_free(config);
    return base;
}

static bool set_up(struct loop *loop)
{
    if (!loop->connections.base || loop->timer < 0 || loop->clock_watch < 0)
        return fail(loop->failure, "cannot set up the event loop: %s", strerror(errno));
    watch(loop, loop->timer, EV_READ | EV_ET, on_timer);
    watch(loop, store_descriptor(loop->store), EV_READ | EV_ET, on_log_change);
    watch(loop, spill_descriptor(store_spill(loop->store)), EV_READ | EV_ET, on_transfers);
    watch(loop, loop->clock_watch, EV_READ, on_clock_step);
    watch(loop, SIGINT, EV_SIGNAL, on_signal);
    watch(loop, SIGTERM, EV_SIGNAL, on_signal);
    watch(loop, SIGHUP, EV_SIGNAL, on_hangup);
    loop->listeners = listeners_new(&loop->connections, loop->configuration->tls, loop->failure);
    if (!loop->listeners || !loop->service->settings->http_port)
        return loop->listeners != NULL;
    loop->http = http_new(loop->connections.base, loop->service, loop->configuration->http_tls,
                          loop->failure);
    return loop->http != NULL;
}

static void tear_down(struct loop *loop)
{
    g_clear_pointer(&loop->listeners, listeners_free);
    g_clear_pointer(&loop->http, http_free);
    connections_abort(&loop->connections);
    g_ptr_array_unref(loop->events);
    g_clear_pointer(&loop->connections.base, event_base_free);
    trimmer_fini(&loop->trimmer);
    close(loop->timer);
    close(loop->clock_watch);
}

bool loop_run(struct service *service, struct configuration *configuration, const char *place,
              struct failure *failure)
{
    struct loop loop = {.service = service,
                        .configuration = configuration,
                        .store = service->store,
                        .connections = {.base = new_base(), .service = service},
                        .events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free),
                        .timer = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC),
                        .clock_watch = system_clock_watch(),
                        .timer_at_us = NEVER_US,
                        .started_us = system_clock_uptime_us(),
                        .progress_at_us = system_clock_uptime_us() + PROGRESS_US,
                        .farewell_until_us = NEVER_US,
                        .failure = failure};

    trimmer_init(&loop.trimmer);
    service_set_clocks(service, read_clocks(0));
    leadership_set_uptime(service, loop.started_us);
    service->started_us = service_clock_us(service);
    loop.failed = !set_up(&loop);
    if (!loop.failed) {
        report(REPORT_NOTICE, "delayq " DELAYQ_VERSION " is listening on %s, with its data in %s",
               listeners_description(loop.listeners), place);
        claim_descriptors(service);
        turn_until_stopped(&loop);
    }
    tear_down(&loop);
    return !loop.failed;
}
