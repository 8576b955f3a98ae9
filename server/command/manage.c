/* Commands that change jobs and queues by hand. */
#include "command/job_map.h"
#include "command/times.h"
#include "core/change.h"
#include "core/edit.h"
#include "request/forecast.h"
#include "request/limits.h"

static const struct arg queue_args[] = {QUEUE_ARG, {0}};
static const struct arg job_args[] = {QUEUE_ARG, ID_ARG, {0}};

static bool reply_count(struct call *call, int64_t count)
{
    reply_integer(call->reply, count);
    return true;
}

static bool run_cancel(struct call *call)
{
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

static bool run_retry(struct call *call)
{
    return reply_count(call, edit_retry(call_job_by_id(call)));
}

static bool run_retryall(struct call *call)
{
    return reply_count(call, edit_sweep(call->queue, SWEEP_RETRY, 1U << JOB_DEAD));
}

static const struct arg purge_args[] = {
    QUEUE_ARG, {.name = "state", .type = ARG_CHOICE, .choices = CHOICES(STATE_NAMES, "ALL")}, {0}};

static bool run_purge(struct call *call)
{
    int64_t state = args_number(&call->args, 1, 0);

    return reply_count(
        call, edit_sweep(call->queue, SWEEP_PURGE, state == JOB_STATES ? ALL_STATES : 1U << state));
}

static bool run_qdel(struct call *call)
{
    return reply_count(call, edit_sweep(call->queue, SWEEP_DELETE, ALL_STATES));
}

static struct queue_settings present_settings(const struct call *call)
{
    return call->queue ? call->queue->settings : queue_no_settings();
}

static bool store_settings(struct call *call, struct queue_settings *settings)
{
    struct queue_settings present = present_settings(call);
    struct usage usage = limits_usage(call);

    if (memcmp(settings, &present, sizeof present) == 0)
        return reply_ok(call);
    if (!limits_accept_settings(call, settings, &usage))
        return false;
    change_settings(limits_open_queue(call), settings);
    return reply_ok(call);
}

static bool set_paused(struct call *call, int64_t value)
{
    struct queue_settings settings = present_settings(call);

    settings.values[QUEUE_PAUSED] = value;
    return store_settings(call, &settings);
}

static bool run_pause(struct call *call)
{
    return set_paused(call, 1);
}

static bool foresee_pause(struct forecast *forecast, struct call *call)
{
    struct queue_settings settings = forecast_settings(forecast, call);

    settings.values[QUEUE_PAUSED] = 1;
    return forecast_set_settings(forecast, call, &settings);
}

static bool run_resume(struct call *call)
{
    return set_paused(call, UNSET);
}

#define SETTING_ARG(word, ...)                                                                     \
    {#word, .type = ARG_FIELD, .flags = ARG_RESETTABLE, .field = &setting_fields[QUEUE_##word]},

static const struct arg qset_args[] = {QUEUE_ARG, INHERITED_OPTIONS(SETTING_ARG)
                                                      QUEUE_OPTIONS(SETTING_ARG){0}};

static struct queue_settings with_arguments(const struct call *call, struct queue_settings settings)
{
    args_store(&call->args, qset_args, ~BIT(0), &settings);
    return settings;
}

static bool check_qset(struct call *call)
{
    return call->request.count > 1 ||
           refuse(call, "ERR wrong number of arguments for 'qset' command");
}

static bool foresee_qset(struct forecast *forecast, struct call *call)
{
    struct queue_settings settings = with_arguments(call, forecast_settings(forecast, call));

    return forecast_set_settings(forecast, call, &settings);
}

static bool run_qset(struct call *call)
{
    struct queue_settings settings = with_arguments(call, present_settings(call));

    return store_settings(call, &settings);
}

#define SWEEPS (COMMAND_WRITES | COMMAND_NOT_IN_MULTI)

const struct command manage_commands[] = {
    {.name = "CANCEL",
     .summary = "Remove a job, whatever its state",
     .args = job_args,
     .flags = COMMAND_WRITES,
     .run = run_cancel,
     .forecast = forecast_cancel},
    {.name = "RESCHEDULE",
     .summary = "Give a waiting job a new due time",
     .args = reschedule_args,
     .flags = COMMAND_WRITES,
     .check = check_reschedule,
     .run = run_reschedule,
     .forecast = foresee_reschedule},
    {.name = "RETRY",
     .summary = "Make a dead job due now",
     .args = job_args,
     .flags = COMMAND_WRITES,
     .run = run_retry,
     .forecast = forecast_retry},
    {.name = "RETRYALL",
     .summary = "Make all of a queue's dead jobs due now",
     .args = queue_args,
     .flags = SWEEPS,
     .run = run_retryall},
    {.name = "PURGE",
     .summary = "Remove a queue's jobs in one state, or all",
     .args = purge_args,
     .flags = SWEEPS,
     .run = run_purge},
    {.name = "PAUSE",
     .summary = "Stop delivering from a queue",
     .args = queue_args,
     .flags = COMMAND_WRITES,
     .run = run_pause,
     .forecast = foresee_pause},
    {.name = "RESUME",
     .summary = "Deliver from a paused queue again",
     .args = queue_args,
     .flags = COMMAND_WRITES,
     .run = run_resume},
    {.name = "QSET",
     .summary = "Set a queue's defaults and limits",
     .args = qset_args,
     .flags = COMMAND_WRITES,
     .check = check_qset,
     .run = run_qset,
     .forecast = foresee_qset},
    {.name = "QDEL",
     .summary = "Remove a queue with its jobs and settings",
     .args = queue_args,
     .flags = SWEEPS,
     .run = run_qdel},
    {0},
};
