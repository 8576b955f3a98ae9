/* Commands about the server itself: its settings, its clock and its end. */
#include "base/report.h"
#include "cluster/node.h"
#include "command/describe.h"
#include "command/info.h"
#include "request/help.h"
#include "request/login.h"

#include <inttypes.h>

static const struct arg info_args[] = {
    {.name = "section", .type = ARG_TEXT, .flags = ARG_OPTIONAL | ARG_REPEATED}, {0}};

static bool run_time(struct call *call)
{
    int64_t us = call->core->now.wall.us;
    int64_t seconds = floor_div(us, SECONDS(1));
    g_autofree char *whole = g_strdup_printf("%" PRId64, seconds);
    g_autofree char *part = g_strdup_printf("%" PRId64, us - SECONDS(seconds));

    reply_list(call->reply, 2);
    reply_text(call->reply, whole);
    reply_text(call->reply, part);
    return true;
}

static void write_standbys(struct reply *reply, const struct service *service)
{
    g_autoptr(GArray) standbys = node_list_standbys(service);

    reply_list(reply, standbys->len);
    FOR_EACH_PEER (peer, standbys) {
        g_autofree char *port = g_strdup_printf("%d", peer->port);
        g_autofree char *batch = g_strdup_printf("%" PRIu64, peer->batch);

        reply_list(reply, 3);
        reply_text(reply, peer->host);
        reply_text(reply, port);
        reply_text(reply, batch);
    }
}

/* Batch numbers stand where Redis has offsets. */
static bool run_role(struct call *call)
{
    const struct service *service = call->service;
    struct peer_node leader = node_leader_of(service, service->settings->shard.index);
    struct reply *reply = call->reply;

    if (node_is_master(service)) {
        reply_list(reply, 3);
        reply_text(reply, "master");
        reply_integer(reply, (int64_t)service->cluster.read_batch);
        write_standbys(reply, service);
        return true;
    }
    reply_list(reply, 5);
    reply_text(reply, "slave");
    reply_text(reply, leader.host);
    reply_integer(reply, leader.port);
    reply_text(reply, !leader.alive                 ? "connect"
                      : service_is_loading(service) ? "sync"
                                                    : "connected");
    reply_integer(reply, (int64_t)service->cluster.read_batch);
    return true;
}

/* Tools ask these of any Redis, and complain if there is no answer. */
static const char *const redis_settings[][2] = {
    {"appendonly", "yes"}, {"save", ""}, {"databases", "1"}, {"maxmemory-policy", "noeviction"}};

static bool is_asked_for(const struct request *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++) {
        g_autofree char *pattern = g_ascii_strdown(printable(patterns->words[i]).text, -1);

        if (bytes_match(bytes_of(name), bytes_of(pattern)))
            return true;
    }
    return false;
}

static const struct arg config_get_args[] = {
    {.name = "pattern", .type = ARG_TEXT, .flags = ARG_REPEATED}, {0}};

static bool run_config_get(struct call *call)
{
    size_t mark = reply_mark(call->reply);
    size_t pairs = 0;

    if (call->request.count > KIB)
        return refuse(call, "ERR CONFIG GET takes at most 1024 patterns");
    call->session->asked_config = true;
    for (size_t i = 0; i < settings_count(); i++) {
        struct buffer value = {0};

        if (!is_asked_for(&call->request, settings_name(i)))
            continue;
        settings_show(call->service->settings, i, &value);
        reply_text(call->reply, settings_name(i));
        reply_bytes(call->reply, buffer_bytes(&value));
        buffer_fini(&value);
        pairs++;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(redis_settings); i++) {
        if (!is_asked_for(&call->request, redis_settings[i][0]))
            continue;
        reply_text(call->reply, redis_settings[i][0]);
        reply_text(call->reply, redis_settings[i][1]);
        pairs++;
    }
    reply_close_map(call->reply, mark, pairs);
    return true;
}

static const struct arg config_set_args[] = {
    {.name = "name", .type = ARG_TEXT},
    {.name = "value [name value ...]", .type = ARG_TEXT, .flags = ARG_REPEATED},
    {0}};

/* A word is shown only if it is sure to be a setting's name, or the value of a plain one. */
static bool is_secret_setting(struct request request, size_t index)
{
    const struct setting *setting = settings_find(request.words[index - index % 2]);

    return !setting || (index % 2 == 1 && setting->flags & SETTING_SECRET);
}

static bool run_config_set(struct call *call)
{
    if (call->request.count % 2 != 0)
        return refuse(call, "ERR wrong number of arguments for 'config|set' command");
    if (!settings_change(call->service->settings, call->request.count, call->request.words,
                         &call->failure))
        return refuse_as_error(call);
    service_apply_settings(call->service);
    login_set_users(call->service, NULL);
    call->changed = true;
    return reply_ok(call);
}

static const struct command config_subcommands[] = {
    {.name = "CONFIG GET",
     .summary = "Show settings",
     .args = config_get_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_ADMIN,
     .run = run_config_get},
    {.name = "CONFIG SET",
     .summary = "Change settings until the server stops",
     .args = config_set_args,
     .categories = CATEGORY_ADMIN,
     .is_secret = is_secret_setting,
     .run = run_config_set},
    HELP_SUBCOMMAND("CONFIG", CATEGORY_ADMIN),
    {0},
};

static bool check_test_clock(struct call *call)
{
    return service_has_test_clock(call->service) ||
           refuse(call, "ERR CLOCK needs a server started with --test-clock");
}

static bool is_clock_free(struct call *call)
{
    return call->service->advance_to_us == NEVER_US;
}

/* The reply comes from the service, once all that the new time brings about has happened. */
static bool await_clock(struct call *call, int64_t duration_us)
{
    call->changed = true;
    call->service->advancer = call->session;
    call->service->advance_to_us = call->service->test_uptime_us + duration_us;
    return true;
}

static const struct arg clock_advance_args[] = {{.name = "duration", .type = ARG_DURATION}, {0}};

static bool run_clock_advance(struct call *call)
{
    int64_t duration_us = args_number(&call->args, 0, 0);
    struct now now = call->core->now;

    if (now.wall.us + duration_us > LAST_WALL_US ||
        now.elapsed.us + duration_us > TIME_BOUND_US / 2)
        return refuse(call, "ERR the clock cannot go past the year 9999");
    return await_clock(call, duration_us);
}

static const struct arg clock_set_args[] = {{.name = "time", .type = ARG_TIME}, {0}};

static bool run_clock_set(struct call *call)
{
    struct service *service = call->service;

    if (call->args.values[0].local)
        return refuse(
            call,
            "ERR time has no offset, and CLOCK SET takes no TZ; add one, such as Z or +02:00");
    store_set_clocks(service->store,
                     (struct clock_reading){.uptime_us = service->test_uptime_us,
                                            .wall = {args_number(&call->args, 0, 0)}});
    return await_clock(call, 0);
}

#define CLOCK_FLAGS (COMMAND_ON_LEADER | COMMAND_NOT_IN_MULTI)

static const struct command clock_subcommands[] = {
    {.name = "CLOCK ADVANCE",
     .summary = "Let time pass on the test clock",
     .args = clock_advance_args,
     .flags = CLOCK_FLAGS,
     .categories = CATEGORY_ADMIN,
     .check = check_test_clock,
     .is_ready = is_clock_free,
     .run = run_clock_advance},
    {.name = "CLOCK SET",
     .summary = "Set the test clock's wall time alone",
     .args = clock_set_args,
     .flags = CLOCK_FLAGS,
     .categories = CATEGORY_ADMIN,
     .check = check_test_clock,
     .is_ready = is_clock_free,
     .run = run_clock_set},
    HELP_SUBCOMMAND("CLOCK", CATEGORY_ADMIN),
    {0},
};

enum {
    DRAIN,
    TIMEOUT
};

static const struct arg shutdown_args[] = {
    [DRAIN] = {"DRAIN", .type = ARG_FLAG},
    [TIMEOUT] = {"TIMEOUT", "duration", ARG_DURATION, .needs = BIT(DRAIN)},

    /* Redis's, which change nothing here: jobs are always on disk. */
    {"SAVE", .type = ARG_FLAG},
    {"NOSAVE", .type = ARG_FLAG},
    {"NOW", .type = ARG_FLAG, .excludes = BIT(DRAIN)},
    {"FORCE", .type = ARG_FLAG, .excludes = BIT(DRAIN)},
    {0},
};

static bool run_shutdown(struct call *call)
{
    struct service *service = call->service;
    int64_t timeout_us = args_number(&call->args, TIMEOUT, 0);
    int64_t until_us = timeout_us ? call->core->now.elapsed.us + timeout_us : NEVER_US;
    bool drain = args_has(&call->args, DRAIN) && node_serves(service);

    report(REPORT_NOTICE, "%s, as %s asked", drain ? "draining" : "stopping",
           call->session->address);
    service->drain_until.us =
        service->stop == STOP_DRAINING ? MIN(service->drain_until.us, until_us) : until_us;
    service->stop = drain ? STOP_DRAINING : STOP_NOW;
    call->core->draining = true;
    call->session->awaits_stop = call->changed = true;
    return true;
}

const struct command admin_commands[] = {
    {.name = "INFO",
     .summary = "Show the server's state and counters",
     .args = info_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = info_run},
    {.name = "TIME",
     .summary = "Show the server's wall clock",
     .args = no_args,
     .categories = CATEGORY_OPEN,
     .run = run_time},
    {.name = "ROLE",
     .summary = "Show the server's role",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_role},
    {.name = "CONFIG",
     .summary = "Show and change settings",
     .args = no_args,
     .subcommands = config_subcommands},
    {.name = "COMMAND",
     .summary = "Describe the commands",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = describe_commands,
     .subcommands = command_subcommands},
    {.name = "CLOCK",
     .summary = "Move the test clock",
     .args = no_args,
     .subcommands = clock_subcommands},
    {.name = "SHUTDOWN",
     .summary = "Commit, answer and exit",
     .args = shutdown_args,
     .flags = COMMAND_WHILE_LOADING | COMMAND_NOT_IN_MULTI,
     .categories = CATEGORY_ADMIN,
     .run = run_shutdown},
    {0},
};
