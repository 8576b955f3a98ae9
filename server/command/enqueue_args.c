#include "command/enqueue_args.h"

#include "base/duration.h"
#include "cluster/routing.h"
#include "command/times.h"
#include "core/job_fields.h"
#include "core/job_pause.h"

enum {
    QUEUE,
    PAYLOAD,
    DELAY,
    AT,
    ID,
    REPLACE,
    TZ,
    GROUP,
    PAUSED,
    PARENT,
    PARENT_ID,
    OPTIONAL,
    PRIORITY, /* and the other options */
    MAXWAIT = PRIORITY + 1 + OPTION_MAXWAIT,
    SPREAD = PRIORITY + 1 + OPTION_SPREAD,
    EVERY = PRIORITY + 1 + OPTIONS,
    CALENDAR,
    CRON,
    FROM, /* and the other plain fields of a schedule */
    CATCHUP,
    TIMES,
    UNTIL,
    STOPONFAIL,
    END
};

#define SCHEDULE (BIT(EVERY) | BIT(CRON))
#define OPTION_ARG(word, ...) {#word, .type = ARG_FIELD, .field = &option_fields[OPTION_##word]},
#define SCHEDULE_ARG(word, ...)                                                                    \
    [word] = {#word, .type = ARG_FIELD, .field = &schedule_fields[SCHEDULE_##word], __VA_ARGS__}

/* clang-format off */
const struct arg enqueue_args[] = {
    [QUEUE] = QUEUE_ARG,
    [PAYLOAD] = {.name = "payload", .type = ARG_TEXT},
    [DELAY] = {"DELAY", "duration", ARG_DURATION, .flags = ARG_SIGNED},
    [AT] = {"AT", "time", ARG_TIME, .excludes = BIT(DELAY)},
    [ID] = {"ID", "id", .type = ARG_ID},
    [REPLACE] = {"REPLACE", .type = ARG_FLAG, .needs = BIT(ID)},
    [TZ] = {"TZ", "zone", .type = ARG_TEXT},
    [GROUP] = GROUP_ARG(.flags = 0),
    [PAUSED] = {"PAUSED", .type = ARG_FLAG},
    [PARENT] = {"PARENT", "queue", ARG_QUEUE, ARG_PAIRED | ARG_FORMAT_2, .excludes = SCHEDULE},
    [PARENT_ID] = ID_ARG,
    [OPTIONAL] = {"OPTIONAL", .type = ARG_FLAG, .needs = BIT(PARENT)},
    [PRIORITY] = OPTION_ARG(PRIORITY, )
    INHERITED_OPTIONS(OPTION_ARG)
    JOB_OPTIONS(OPTION_ARG)
    [EVERY] = {"EVERY", "duration", ARG_TEXT, .flags = 0},
    [CALENDAR] = {"CALENDAR", .type = ARG_FLAG, .needs = BIT(EVERY)},
    SCHEDULE_ARG(CRON, .name = "expression", .needs = BIT(ID), .excludes = BIT(EVERY)),
    SCHEDULE_ARG(FROM, .needs = BIT(EVERY)),
    SCHEDULE_ARG(CATCHUP, .needs = SCHEDULE),
    SCHEDULE_ARG(TIMES, .needs = SCHEDULE),
    SCHEDULE_ARG(UNTIL, .needs = SCHEDULE),
    SCHEDULE_ARG(STOPONFAIL, .needs = SCHEDULE),
    {0},
};
/* clang-format on */

G_STATIC_ASSERT((size_t)END <= ARGS_MAX);

static bool needs(struct call *call, size_t option, size_t other)
{
    return !args_has(&call->args, option) || args_has(&call->args, other) ||
           refuse(call, "ERR %s needs %s", enqueue_args[option].token, enqueue_args[other].token);
}

static bool excludes(struct call *call, size_t option, size_t other)
{
    return !args_has(&call->args, option) || !args_has(&call->args, other) ||
           refuse(call, "ERR %s and %s cannot be given together", enqueue_args[option].token,
                  enqueue_args[other].token);
}

static bool needs_slots(struct call *call, size_t option)
{
    return !args_has(&call->args, option) || args_number(&call->args, FROM, FROM_DUE) == FROM_DUE ||
           refuse(call, "ERR %s needs a schedule with slots, which FROM TAKE and FROM ACK have not",
                  enqueue_args[option].token);
}

/* What the table cannot say. */
static bool check_together(struct call *call)
{
    return !(call->args.given & (BIT(MAXWAIT) | BITS(EVERY, END))) ||
           (needs(call, EVERY, ID) && needs(call, MAXWAIT, REPLACE) &&
            excludes(call, MAXWAIT, EVERY) && excludes(call, MAXWAIT, CRON) &&
            needs(call, MAXWAIT, DELAY) && needs(call, CALENDAR, AT) && needs(call, CALENDAR, TZ) &&
            needs_slots(call, CALENDAR) && needs_slots(call, CATCHUP) && needs_slots(call, SPREAD));
}

/* Before the times are resolved, as a calendar keeps the time of day that was typed. */
static bool read_period(struct call *call, struct schedule *fields)
{
    const struct args *args = &call->args;
    struct bytes text = args_text(args, EVERY);
    struct calendar calendar;
    struct failure no_period;

    if (args_has(args, CALENDAR)) {
        fields->calendar_text = text;
        fields->local_at.us = args->values[AT].local ? args->values[AT].number : NEVER_US;
        return calendar_parse_period(text, &calendar, &call->failure) ||
               fail_within(&call->failure, "ERR with CALENDAR, EVERY ");
    }
    if (duration_parse(text, &fields->every_us, &call->failure))
        return fields->every_us > 0 || refuse(call, "ERR EVERY must be above zero");
    if (calendar_parse_period(text, &calendar, &no_period))
        return refuse(call, "ERR EVERY in months or years needs CALENDAR, with AT and TZ");
    return fail_within(&call->failure, "ERR EVERY ");
}

static int64_t offset_us(const struct call *call)
{
    return call->spec.id.size == 0
               ? 0
               : schedule_spread_offset_us(args_text(&call->args, QUEUE), call->spec.id,
                                           args_number(&call->args, SPREAD, UNSET));
}

static bool make_schedule(struct call *call, struct instant *due)
{
    const struct args *args = &call->args;
    struct schedule fields = NO_SCHEDULE;

    fields.cron_text = args_text(args, CRON);
    if (args_has(args, EVERY) ? !read_period(call, &fields)
                              : !times_take_cron_zone(call, &fields.cron_text, TZ))
        return false;
    if (!times_resolve(call, TZ, BIT(AT) | BIT(UNTIL), !fields.every_us, &fields.zone))
        return false;
    args_store(args, enqueue_args, BITS(FROM, END), &fields);
    fields.at.us = args_number(args, AT, NEVER_US);
    fields.offset_us = offset_us(call);
    call->spec.schedule = schedule_new(&fields, &call->failure);
    if (!call->spec.schedule)
        return fail_within(&call->failure, "ERR CRON: ");
    *due = schedule_first_due(call->spec.schedule, times_due(call, DELAY, AT), call->core->now);
    return true;
}

static bool read_due(struct call *call, struct instant *due)
{
    const struct zone *zone;

    if (call->args.given & SCHEDULE)
        return make_schedule(call, due);
    if (!times_resolve(call, TZ, BIT(AT), false, &zone))
        return false;
    *due = instant_after(times_due(call, DELAY, AT), offset_us(call));
    return true;
}

bool enqueue_args_check(struct call *call)
{
    const struct args *args = &call->args;
    struct job_spec *spec = &call->spec;
    struct instant due = {0};

    spec->id = args_text(args, ID);
    if (!check_together(call) || !read_due(call, &due))
        return false;
    call->replace = args_has(args, REPLACE);
    spec->payload = args_text(args, PAYLOAD);
    spec->group = args_text(args, GROUP).size > 0 ? args_text(args, GROUP) : NO_BYTES;
    spec->created_ms = floor_ms(call->core->now.wall.us);
    spec->options = NO_OPTIONS;
    args_store(args, enqueue_args, BITS(PRIORITY, EVERY), &spec->options);
    spec->options.backoff_steps = args_steps(args, PRIORITY + 1 + OPTION_BACKOFF);
    status_init(&spec->status, due);
    if (args_has(args, PAUSED))
        job_pause_mark(&spec->status, spec->schedule, NEVER_US, call->core->now);
    spec->notes = NO_NOTES;
    spec->parentage = (struct parentage){.optional = args_has(args, OPTIONAL)};
    call->kin.parent_queue = args_text(args, PARENT);
    call->kin.parent_id = args_text(args, PARENT_ID);
    return routing_check_parent(call);
}
