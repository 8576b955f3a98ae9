/* Commands that change jobs and queues by hand. */
#include "base/duration.h"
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
    if (!limits_accept_settings(call, &usage))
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

/* Each option's index is one more than that of its setting, but RATE makes two settings. */
enum {
    QSET_RATE = 1 + QUEUE_RATE,
    QSET_KEEPDEAD
};

static const struct arg qset_args[] = {
    QUEUE_ARG,
    {"LEASE", "duration", ARG_DURATION, .flags = ARG_RESETTABLE | ARG_POSITIVE},
    {"ATTEMPTS", "n|UNLIMITED", ARG_ATTEMPTS, ARG_RESETTABLE, .least = 1, .most = ATTEMPTS_MAX},
    {"BACKOFF", "duration", ARG_DURATION, .flags = ARG_RESETTABLE},
    {"KEEP", "duration", ARG_DURATION, .flags = ARG_RESETTABLE},
    {"MAXLEN", "n", ARG_INTEGER, ARG_RESETTABLE, .least = 1, .most = TALLY_MAX / 10},
    {"CONCURRENCY", "n", ARG_INTEGER, ARG_RESETTABLE, .least = 1, .most = TALLY_MAX / 10},
    [QSET_RATE] = {"RATE", "n/duration", .type = ARG_TEXT},
    [QSET_KEEPDEAD] = {"KEEPDEAD", "duration", ARG_DURATION, .flags = ARG_RESETTABLE},
    {0},
};

static bool read_rate(struct bytes text, int64_t *rate, int64_t *span_us, struct failure *failure)
{
    const char *slash = memchr(text.data, '/', text.size);

    *rate = *span_us = UNSET;
    if (bytes_is_word(text, "DEFAULT"))
        return true;

    struct bytes count = {text.data, slash ? (size_t)(slash - text.data) : 0};

    if (!bytes_to_integer(bytes_trim(count), rate) || *rate < 1 || *rate > RATE_MAX)
        return fail(failure,
                    "must be a count from 1 to %d and a duration, such as 100/1m, not '%s'",
                    RATE_MAX, printable(text).text);

    /* 100/s is 100/1s. */
    struct bytes span = bytes_trim(bytes_after(text, count.size + 1));
    g_autofree char *one = g_strconcat("1", printable(span).text, NULL);

    if (!duration_parse(span.size > 0 && g_ascii_isalpha(span.data[0]) ? bytes_of(one) : span,
                        span_us, failure))
        return false;
    return *span_us > 0 || fail(failure, "needs a duration above zero");
}

static bool read_settings(struct call *call, struct queue_settings *settings)
{
    const struct args *args = &call->args;
    int64_t *values = settings->values;

    if (call->request.count == 1)
        return refuse(call, "ERR wrong number of arguments for 'qset' command");
    for (size_t i = 0; i < QUEUE_RATE; i++)
        values[i] = args_number(args, 1 + i, values[i]);
    values[QUEUE_KEEPDEAD] = args_number(args, QSET_KEEPDEAD, values[QUEUE_KEEPDEAD]);
    return !args_has(args, QSET_RATE) ||
           read_rate(args_text(args, QSET_RATE), &values[QUEUE_RATE], &values[QUEUE_RATE_SPAN],
                     &call->failure) ||
           fail_within(&call->failure, "ERR RATE ");
}

static bool check_qset(struct call *call)
{
    struct queue_settings settings = present_settings(call);

    return read_settings(call, &settings);
}

static bool foresee_qset(struct forecast *forecast, struct call *call)
{
    struct queue_settings settings = forecast_settings(forecast, call);

    return read_settings(call, &settings) && forecast_set_settings(forecast, call, &settings);
}

static bool run_qset(struct call *call)
{
    struct queue_settings settings = present_settings(call);

    return read_settings(call, &settings) && store_settings(call, &settings);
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
