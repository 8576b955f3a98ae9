/* Commands that change or remove jobs by hand. */
#include "command/job_map.h"
#include "command/times.h"
#include "command/tree_edits.h"
#include "core/change.h"
#include "core/job_edits.h"
#include "core/job_pause.h"
#include "request/exec_forecast.h"

static const struct arg queue_args[] = {QUEUE_ARG, {0}};
static const struct arg job_args[] = {QUEUE_ARG, ID_ARG, {0}};

enum {
    CHILDREN = 2
};

static const struct arg tree_args[] = {
    QUEUE_ARG, ID_ARG, [CHILDREN] = {"CHILDREN", .type = ARG_FLAG}, {0}};

static bool reply_count(struct call *call, int64_t count)
{
    reply_integer(call->reply, count);
    return true;
}

static bool run_cancel(struct call *call)
{
    if (args_has(&call->args, CHILDREN))
        return tree_cancel(call);

    struct job *job = call_job_by_id(call);

    reply_text(call->reply, job ? state_name(job->state) : NULL);
    if (job)
        change_remove(job);
    return true;
}

enum {
    DELAY = 2,
    AT,
    TZ
};

static const struct arg reschedule_args[] = {
    QUEUE_ARG,
    ID_ARG,
    [DELAY] = {"DELAY", "duration", ARG_DURATION, .flags = ARG_SIGNED},
    [AT] = {"AT", "time", ARG_TIME, .excludes = BIT(DELAY)},
    [TZ] = {"TZ", "zone", ARG_TEXT, .needs = BIT(AT)},
    {0},
};

static bool check_reschedule(struct call *call)
{
    const struct zone *zone;

    if (!(call->args.given & (BIT(DELAY) | BIT(AT))))
        return refuse(
            call, "ERR wrong number of arguments for 'reschedule' command: it needs DELAY or AT");
    return times_resolve(call, TZ, BIT(AT), false, &zone);
}

static bool run_reschedule(struct call *call)
{
    return reply_count(call, edit_reschedule(call_job_by_id(call), times_due(call, DELAY, AT)));
}

static bool foresee_reschedule(struct forecast *forecast, struct call *call)
{
    forecast_reschedule(forecast, call, times_due(call, DELAY, AT));
    return true;
}

static const struct arg runnow_args[] = {
    QUEUE_ARG, {.name = "id", .type = ARG_ID, .flags = ARG_FORMAT_2}, {0}};

static bool run_runnow(struct call *call)
{
    struct job *job = call_job_by_id(call);

    return job ? reply_count(call, job_run_now(job))
               : refuse_as_no_job(call, args_text(&call->args, 1));
}

static bool foresee_runnow(struct forecast *forecast, struct call *call)
{
    enum job_state state;

    if (!forecast_job_state(forecast, call, args_text(&call->args, 1), &state))
        return false;
    if (state == JOB_DELAYED)
        forecast_reschedule(forecast, call, instant_of(call->core->now.elapsed));
    return true;
}

static bool retry_is_ready(struct call *call)
{
    return !args_has(&call->args, CHILDREN) || tree_is_settled(call);
}

static bool run_retry(struct call *call)
{
    if (args_has(&call->args, CHILDREN))
        return tree_retry(call);
    return reply_count(call, edit_retry(call_job_by_id(call)));
}

static const struct arg retryall_args[] = {QUEUE_ARG, GROUP_ARG(.flags = ARG_FORMAT_2), {0}};

static bool run_retryall(struct call *call)
{
    return reply_count(
        call, edit_sweep(call->queue, SWEEP_RETRY, 1U << JOB_DEAD, args_text(&call->args, 1)));
}

static const struct arg purge_args[] = {
    QUEUE_ARG,
    {.name = "state", .type = ARG_CHOICE, .choices = CHOICES(STATE_NAMES, "ALL")},
    GROUP_ARG(.flags = ARG_FORMAT_2),
    {0}};

static bool run_purge(struct call *call)
{
    int64_t state = args_number(&call->args, 1, 0);

    return reply_count(call, edit_sweep(call->queue, SWEEP_PURGE,
                                        state == JOB_STATES ? ALL_STATES : 1U << state,
                                        args_text(&call->args, 2)));
}

static bool run_qdel(struct call *call)
{
    return reply_count(call, edit_sweep(call->queue, SWEEP_DELETE, ALL_STATES, NO_BYTES));
}

#define TREES (COMMAND_WRITES | COMMAND_NO_OPTIONS_IN_MULTI | COMMAND_FEW_OPTIONS)
#define SWEEPS (COMMAND_WRITES | COMMAND_NOT_IN_MULTI | COMMAND_FEW_OPTIONS)

const struct command manage_commands[] = {
    {.name = "CANCEL",
     .summary = "Remove a job, whatever its state",
     .args = tree_args,
     .flags = TREES,
     .categories = CATEGORY_PRODUCE | CATEGORY_MANAGE,
     .run = run_cancel,
     .forecast = forecast_cancel},
    {.name = "RESCHEDULE",
     .summary = "Give a waiting job a new due time",
     .args = reschedule_args,
     .flags = COMMAND_WRITES,
     .categories = CATEGORY_PRODUCE | CATEGORY_MANAGE,
     .check = check_reschedule,
     .run = run_reschedule,
     .forecast = foresee_reschedule},
    {.name = "RUNNOW",
     .summary = "Run a job now; a periodic one gets an extra run",
     .args = runnow_args,
     .flags = COMMAND_WRITES,
     .categories = CATEGORY_MANAGE,
     .run = run_runnow,
     .forecast = foresee_runnow},
    {.name = "RETRY",
     .summary = "Make a dead job due now, or its dead descendants",
     .args = tree_args,
     .flags = TREES,
     .categories = CATEGORY_MANAGE,
     .is_ready = retry_is_ready,
     .run = run_retry,
     .forecast = forecast_retry},
    {.name = "SKIPFAILED",
     .summary = "Let a parent go on without the children that have failed",
     .args = job_args,
     .flags = COMMAND_WRITES | COMMAND_NOT_IN_MULTI,
     .categories = CATEGORY_MANAGE,
     .is_ready = tree_is_settled,
     .run = tree_skip_failed},
    {.name = "RETRYALL",
     .summary = "Make all of a queue's dead jobs due now",
     .args = retryall_args,
     .flags = SWEEPS,
     .categories = CATEGORY_MANAGE,
     .run = run_retryall},
    {.name = "PURGE",
     .summary = "Remove a queue's jobs in one state, or all",
     .args = purge_args,
     .flags = SWEEPS,
     .categories = CATEGORY_MANAGE,
     .is_ready = tree_cancels_are_over,
     .run = run_purge},
    {.name = "QDEL",
     .summary = "Remove a queue with its jobs and settings",
     .args = queue_args,
     .flags = SWEEPS,
     .categories = CATEGORY_MANAGE,
     .is_ready = tree_cancels_are_over,
     .run = run_qdel},
    {0},
};
