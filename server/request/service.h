/* The service: what all sessions share. */
#pragma once

#include "access/audit.h"
#include "access/refusals.h"
#include "access/users.h"
#include "config/settings.h"
#include "request/lateness.h"
#include "request/slowlog.h"
#include "request/turn_times.h"
#include "store/store.h"

/* Clients choose features by this version of Redis, whose shapes the replies have. */
#define REDIS_VERSION "7.2.0"

enum stop_state {
    STOP_NO,
    STOP_DRAINING, /* waiting for open leases */
    STOP_NOW       /* no more commands run; what has been done is committed and answered */
};

/* A leader's right to answer from what it holds in memory. */
enum leadership {
    LEADERSHIP_HELD,    /* or not needed */
    LEADERSHIP_LAPSING, /* it has run out, and connections with held replies are still open */
    LEADERSHIP_LAPSED
};

struct counters {
    int64_t connections;
    int64_t rejected_connections;
    int64_t commands;
    int64_t errors;
    int64_t input_bytes;
    int64_t output_bytes;
};

struct service {
    struct settings *settings; /* these three are borrowed */
    struct store *store;
    const struct command_set *commands;
    GQueue sessions;
    int64_t last_session_id;
    size_t client_limit; /* what the limit on open files allows */
    struct counters counters;
    struct lateness lateness; /* by service_clock_us */
    struct turn_times turns;
    int64_t uptime_us;  /* the machine's */
    int64_t started_us; /* by service_clock_us */
    char run_id[41];

    struct users users;
    char *acl_text; /* that they were read from */
    struct refusals refusals;
    struct audit audit;
    struct slowlog slowlog;

    struct cluster_status cluster; /* these are for a shared log */
    GArray *peers;                 /* NULL with any other */
    enum leadership leadership;
    struct peer_node published_leader;

    bool catching_up;    /* a request was deferred in this turn until its queue is current */
    bool has_unfinished; /* one has done a slice in this turn, and has more to do */

    int64_t zones_retry_us; /* the uptime from which missing zones are looked for again */

    enum stop_state stop;
    struct elapsed drain_until;

    int64_t test_uptime_us;
    struct session *advancer; /* that is blocked in CLOCK, if it is still there */
    int64_t advance_to_us;    /* the uptime that CLOCK is heading for, or NEVER_US */

    GArray *listed; /* room for the values of a repeated argument, as struct bytes */
    GPtrArray *queues;
};

/* With an aclfile, nobody can log in until login_set_users. */
void service_init(struct service *service, struct settings *settings, struct store *store,
                  const struct command_set *commands, uint64_t seed);
void service_fini(struct service *service);

/* Whether the store that has been loaded may be served on the clock that the settings choose. */
bool service_check_clock(const struct service *service, struct failure *failure);

/* Ends loading. Under the test clock the reading is not used. */
void service_resume(struct service *service, struct clock_reading reading);

/* Under the test clock, neither moves the jobs' time. */
void service_set_uptime(struct service *service, int64_t uptime_us);
void service_set_clocks(struct service *service, struct clock_reading reading);

/* Puts into force the settings that may change while the server runs, but for the users. */
void service_apply_settings(struct service *service);

size_t service_max_clients(const struct service *service);

/* A standby's store is loading for as long as it follows, but a warm one does not count as that. */
static inline bool service_is_loading(const struct service *service)
{
    return store_is_loading(service->store) && !service->cluster.warm;
}

static inline bool service_has_test_clock(const struct service *service)
{
    return service->settings->test_clock_us != NEVER_US;
}

/* For the ages of the server and its sessions, which go on while the store is loading. */
static inline int64_t service_clock_us(const struct service *service)
{
    return service_has_test_clock(service) ? service->test_uptime_us : service->uptime_us;
}
