/* ENQUEUE, CRONNEXT and JOBLOAD. */
#include "command/enqueue_args.h"
#include "command/job_map_read.h"
#include "command/times.h"
#include "command/tree_edits.h"
#include "core/change.h"
#include "core/family_edits.h"
#include "request/exec_forecast.h"
#include "request/parent_rules.h"

/* Either job may be NULL. */
static bool accepts_kin(struct call *call, const struct job *parent, const struct job *old,
                        struct usage *usage)
{
    if (!parent_rules_apply(call, old))
        return true;

    struct kin_facts facts = parent_rules_facts(parent, old);

    return parent_rules_accept(call, &facts, usage);
}

static void join_family(struct call *call, struct job *parent)
{
    call->spec.parentage.family = family_begin(parent);
    if (!(call->command->flags & COMMAND_FRESH))
        family_note_arrival(parent);
}

static size_t kin_log_bytes(const struct call *call)
{
    return (size_t)FAMILY_MAX_BYTES *
           ((call->kin.parent_queue.data ? 2U : 0) + call_loads_parent(call));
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
    if (old && job_replacement(holder)) {
        struct job_spec replacement = job_spec(job_replacement(holder));

        limits_plan_wait(call, &replacement);
    } else {
        limits_plan_wait(call, old);
    }

    struct job *parent = call->kin.parent_queue.data ? call_parent(call) : NULL;

    if ((plan != ENQUEUE_DEAD && !accepts_kin(call, parent, old ? holder : NULL, &usage)) ||
        !limits_accept_job(call, plan, old, limits_freed_bytes(holder), &usage))
        return false;
    if (holder && !old)
        change_remove(g_steal_pointer(&holder)); /* it hands nothing on */
    if (parent)
        join_family(call, parent);
    edit_enqueue(limits_open_queue(call), holder, &call->spec, plan);
    if (call_loads_parent(call))
        family_expect(queue_find_job(call->queue, call->spec.id), call->kin.children_to_load,
                      call->kin.children_removed);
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

    if (!times_take_cron_zone(call, &fields.cron_text, NEXT_TZ) ||
        !times_resolve(call, NEXT_TZ, BIT(NEXT_AFTER), true, &fields.zone))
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

static bool is_more_than_a_name(struct request request, size_t index)
{
    return index > 0 && !bytes_is_word(request.words[index - (index % 2 == 0)], "id");
}

const struct command produce_commands[] = {
    {.name = "ENQUEUE",
     .summary = "Add a delayed or periodic job",
     .args = enqueue_args,
     .flags = COMMAND_WRITES | COMMAND_GROWS | COMMAND_FRESH,
     .categories = CATEGORY_PRODUCE,
     .check = enqueue_args_check,
     .is_ready = tree_id_is_settled,
     .run = run_enqueue,
     .more_log_bytes = kin_log_bytes,
     .forecast = forecast_enqueue},
    {.name = "JOBLOAD",
     .summary = "Make a job again from its map",
     .args = jobload_args,
     .flags = COMMAND_WRITES | COMMAND_GROWS,
     .categories = CATEGORY_MANAGE,
     .is_secret = is_more_than_a_name,
     .check = job_load_check,
     .is_ready = tree_id_is_settled,
     .run = run_enqueue,
     .more_log_bytes = kin_log_bytes,
     .forecast = forecast_enqueue},
    {.name = "CRONNEXT",
     .summary = "List the next slots of a cron expression",
     .args = cronnext_args,
     .categories = CATEGORY_OPEN,
     .check = check_cronnext,
     .run = run_cronnext},
    {0},
};
