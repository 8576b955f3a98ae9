/* ENQUEUE, CRONNEXT and JOBLOAD. */
#include "command/job_load.h"
#include "command/times.h"
#include "core/job_fields.h"
#include "request/forecast.h"
#include "request/limits.h"

enum {
    QUEUE,
    PAYLOAD,
    DELAY,
    AT,
    ID,
    REPLACE,
    TZ,
    GROUP,
    PRIORITY, /* and the other options */
    EVERY = PRIORITY + 1 + OPTIONS,
    FROM,
    CRON,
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
static const struct arg enqueue_args[] = {
    [QUEUE] = QUEUE_ARG,
    [PAYLOAD] = {.name = "payload", .type = ARG_TEXT},
    [DELAY] = {"DELAY", "duration", ARG_DURATION, .flags = ARG_SIGNED},
    [AT] = {"AT", "time", ARG_TIME, .excludes = BIT(DELAY)},
    [ID] = {"ID", "id", .type = ARG_ID},
    [REPLACE] = {"REPLACE", .type = ARG_FLAG, .needs = BIT(ID)},
    [TZ] = {"TZ", "zone", .type = ARG_TEXT},
    [GROUP] = GROUP_ARG(.flags = 0),
    [PRIORITY] = OPTION_ARG(PRIORITY, )
    INHERITED_OPTIONS(OPTION_ARG)
    JOB_OPTIONS(OPTION_ARG)
    SCHEDULE_ARG(EVERY, .needs = BIT(ID)),
    SCHEDULE_ARG(FROM, .needs = BIT(EVERY)),
    SCHEDULE_ARG(CRON, .name = "expression", .needs = BIT(ID), .excludes = BIT(EVERY)),
    SCHEDULE_ARG(CATCHUP, .needs = SCHEDULE),
    SCHEDULE_ARG(TIMES, .needs = SCHEDULE),
    SCHEDULE_ARG(UNTIL, .needs = SCHEDULE),
    SCHEDULE_ARG(STOPONFAIL, .needs = SCHEDULE),
    {0},
};
/* clang-format on */

G_STATIC_ASSERT((size_t)END <= ARGS_MAX);

static bool make_schedule(struct call *call, const struct zone *zone, struct instant *due)
{
    struct schedule fields = NO_SCHEDULE;

    args_store(&call->args, enqueue_args, BITS(EVERY, END), &fields);
    fields.zone = zone;
    fields.at.us = args_number(&call->args, AT, NEVER_US);
    if (fields.catchup && !schedule_has_slots(&fields))
        return refuse(
            call, "ERR CATCHUP needs a schedule with slots, which FROM TAKE and FROM ACK have not");
    call->spec.schedule = schedule_new(&fields, &call->failure);
    if (!call->spec.schedule)
        return fail_within(&call->failure, "ERR CRON: ");
    *due = schedule_first_due(call->spec.schedule, *due, call->core->now);
    return true;
}

static bool check_enqueue(struct call *call)
{
    const struct args *args = &call->args;
    struct job_spec *spec = &call->spec;
    const struct zone *zone;

    if (!times_resolve(call, TZ, BIT(AT) | BIT(UNTIL), args_has(args, CRON), &zone))
        return false;

    struct instant due = times_due(call, DELAY, AT);

    if (args->given & SCHEDULE && !make_schedule(call, zone, &due))
        return false;
    call->replace = args_has(args, REPLACE);
    spec->id = args_text(args, ID);
    spec->payload = args_text(args, PAYLOAD);
    spec->group = args_text(args, GROUP).size > 0 ? args_text(args, GROUP) : NO_BYTES;
    spec->created_ms = floor_ms(call->core->now.wall.us);
    spec->options = NO_OPTIONS;
    args_store(args, enqueue_args, BITS(PRIORITY, EVERY), &spec->options);
    spec->status = status_due_at(due);
    spec->notes = NO_NOTES;
    return true;
}

/* Runs an ENQUEUE or JOBLOAD whose spec has been made. */
static bool run_enqueue(struct call *call)
{
    struct job *holder = call->spec.id.size > 0 ? queue_find_job(call->queue, call->spec.id) : NULL;
    struct job_spec held;
    const struct job_spec *old = NULL;

    if (holder) {
        held = job_spec(holder);
        old = job_has_stayed(&held, call->queue->settings, call->core->now) ? NULL : &held;
    }

    enum enqueue_plan plan = limits_plan(call, old);
    struct usage usage = limits_usage(call, call->spec.group);
    struct token token;

    if (plan == ENQUEUE_EXISTS) {
        reply_null(call->reply);
        return true;
    }
    if (!limits_accept_job(call, plan, old, limits_freed_bytes(holder), &usage))
        return false;
    edit_enqueue(limits_open_queue(call), holder, &call->spec, plan);
    reply_bytes(call->reply,
                call->spec.id.size > 0 ? call->spec.id : token_for_id(call->spec.serial, &token));
    return true;
}

enum {
    NEXT_EXPRESSION,
    NEXT_TZ,
    NEXT_AFTER,
    NEXT_COUNT
};

static const struct arg cronnext_args[] = {
    [NEXT_EXPRESSION] = {.name = "expression", .type = ARG_TEXT},
    [NEXT_TZ] = {"TZ", "zone", .type = ARG_TEXT},
    [NEXT_AFTER] = {"AFTER", "time", .type = ARG_TIME},
    [NEXT_COUNT] = {"COUNT", "n", ARG_INTEGER, .least = 1, .most = 1000},
    {0},
};

static bool check_cronnext(struct call *call)
{
    struct schedule fields = {.cron_text = args_text(&call->args, NEXT_EXPRESSION)};

    if (!times_resolve(call, NEXT_TZ, BIT(NEXT_AFTER), true, &fields.zone))
        return false;
    call->spec.schedule = schedule_new(&fields, &call->failure);
    return call->spec.schedule || refuse_as_error(call);
}

static bool run_cronnext(struct call *call)
{
    const struct schedule *schedule = call->spec.schedule;
    struct wall slot = {args_number(&call->args, NEXT_AFTER, call->core->now.wall.us)};
    size_t wanted = (size_t)args_number(&call->args, NEXT_COUNT, 1);
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    for (;
         count < wanted && (slot = cron_next(schedule->cron, schedule->zone, slot)).us != NEVER_US;
         count++)
        reply_integer(call->reply, floor_ms(slot.us));
    if (count == 0 && args_number(&call->args, NEXT_AFTER, 0) < LAST_WALL_US - LONGEST_DURATION_US)
        return refuse(call, "ERR the cron expression never matches in that zone");
    reply_close_list(call->reply, mark, count);
    return true;
}

static const struct arg jobload_args[] = {
    QUEUE_ARG,
    {.name = "field value", .type = ARG_TEXT, .flags = ARG_REPEATED},
    {0},
};

const struct command produce_commands[] = {
    {.name = "ENQUEUE",
     .summary = "Add a delayed or periodic job",
     .args = enqueue_args,
     .flags = COMMAND_WRITES | COMMAND_GROWS | COMMAND_FRESH,
     .check = check_enqueue,
     .run = run_enqueue,
     .forecast = forecast_enqueue},
    {.name = "JOBLOAD",
     .summary = "Make a job again from its map",
     .args = jobload_args,
     .flags = COMMAND_WRITES | COMMAND_GROWS,
     .check = job_load_check,
     .run = run_enqueue,
     .forecast = forecast_enqueue},
    {.name = "CRONNEXT",
     .summary = "List the next slots of a cron expression",
     .args = cronnext_args,
     .check = check_cronnext,
     .run = run_cronnext},
    {0},
};
