/* QSET, PAUSE and RESUME: the commands that set up a queue or a group, or pause one job. */
#include "base/duration.h"
#include "command/job_map.h"
#include "core/change.h"
#include "core/job_pause.h"
#include "request/exec_forecast.h"
#include "request/limits.h"

enum {
    QUEUE,
    GROUP,
    FIRST_SETTING, /* of QSET */
    ID = GROUP + 1,
    FOR
};

/* What a command makes of the settings that it finds. */
typedef void edit_fn(const struct call *call, struct queue_settings *settings);

static bool run_edit(struct call *call, edit_fn *edit)
{
    struct bytes group = args_text(&call->args, GROUP);
    struct queue_settings settings = *queue_settings_of(call->queue, group);
    struct usage usage = limits_usage(call, group);

    edit(call, &settings);
    if (settings_equal(&settings, queue_settings_of(call->queue, group)))
        return reply_ok(call);
    if (!limits_accept_settings(call, group, &settings, &usage))
        return false;
    if (group.data)
        change_group(limits_open_queue(call), group, &settings);
    else
        change_settings(limits_open_queue(call), &settings);
    return reply_ok(call);
}

static bool foresee_edit(struct forecast *forecast, struct call *call, edit_fn *edit)
{
    struct bytes group = args_text(&call->args, GROUP);
    struct queue_settings settings = forecast_settings(forecast, call, group);

    edit(call, &settings);
    return forecast_set_settings(forecast, call, group, &settings);
}

static bool can_pause(struct call *call, enum job_state state)
{
    return !state_has_ended(state) ||
           refuse(call, "ERR job '%s' has ended: it is %s",
                  printable(args_text(&call->args, ID)).text, state_name(state));
}

/* NULL, with the call's failure set, unless ID names a job that has not ended. */
static struct job *job_to_pause(struct call *call)
{
    struct job *job = queue_find_kept_job(call->queue, args_text(&call->args, ID));

    if (!job)
        refuse_as_no_job(call, args_text(&call->args, ID));
    return job && can_pause(call, job->state) ? job : NULL;
}

static bool foresee_job(struct forecast *forecast, struct call *call)
{
    enum job_state state;

    return forecast_job_state(forecast, call, args_text(&call->args, ID), &state) &&
           can_pause(call, state);
}

/* An earlier command of a transaction may set the queue's list of waits. */
static size_t settings_log_bytes(const struct call *call)
{
    return call->in_exec ? STEPS_MAX_BYTES : queue_settings(call->queue)->backoff_steps.size;
}

static const struct arg pause_args[] = {
    QUEUE_ARG,
    GROUP_ARG(.flags = ARG_FORMAT_2),
    [ID] = {"ID", "id", ARG_ID, ARG_FORMAT_2, .excludes = BIT(GROUP)},
    [FOR] = {"FOR", "duration", ARG_DURATION, .flags = ARG_POSITIVE | ARG_FORMAT_2},
    {0},
};

static int64_t pause_end_us(const struct call *call)
{
    return args_has(&call->args, FOR) ? call->core->now.elapsed.us + call->args.values[FOR].number
                                      : NEVER_US;
}

static void edit_pause(const struct call *call, struct queue_settings *settings)
{
    settings_pause(settings, pause_end_us(call));
}

static bool run_pause(struct call *call)
{
    if (!args_has(&call->args, ID))
        return run_edit(call, edit_pause);

    struct job *job = job_to_pause(call);

    if (job)
        job_pause_begin(job, pause_end_us(call));
    return job && reply_ok(call);
}

static bool foresee_pause(struct forecast *forecast, struct call *call)
{
    return args_has(&call->args, ID) ? foresee_job(forecast, call)
                                     : foresee_edit(forecast, call, edit_pause);
}

static const struct arg resume_args[] = {
    QUEUE_ARG, GROUP_ARG(.flags = 0), [ID] = {"ID", "id", ARG_ID, .excludes = BIT(GROUP)}, {0}};

static void edit_resume(const struct call *call, struct queue_settings *settings)
{
    (void)call;
    settings_resume(settings);
}

static bool run_resume(struct call *call)
{
    if (!args_has(&call->args, ID))
        return run_edit(call, edit_resume);

    struct job *job = job_to_pause(call);

    if (job)
        job_pause_end(job);
    return job && reply_ok(call);
}

static bool foresee_resume(struct forecast *forecast, struct call *call)
{
    if (!args_has(&call->args, ID))
        return true;
    if (!foresee_job(forecast, call))
        return false;
    forecast_resume(forecast, call, args_text(&call->args, ID));
    return true;
}

#define SETTING_ARG(word, ...)                                                                     \
    {#word, .type = ARG_FIELD, .flags = ARG_RESETTABLE, .field = &setting_fields[QUEUE_##word]},
#define ALL_SETTINGS BITS(FIRST_SETTING, FIRST_SETTING + QUEUE_PAUSED)
#define GROUP_SETTINGS                                                                             \
    ((BIT(QUEUE_CONCURRENCY) | BIT(QUEUE_RATE) | BIT(QUEUE_MAXLEN)) << FIRST_SETTING)

/* clang-format off */
static const struct arg qset_args[] = {
    QUEUE_ARG,
    GROUP_ARG(.flags = ARG_FORMAT_2, .needs = GROUP_SETTINGS, .excludes = ALL_SETTINGS & ~GROUP_SETTINGS),
    INHERITED_OPTIONS(SETTING_ARG)
    QUEUE_OPTIONS(SETTING_ARG)
    {0},
};
/* clang-format on */

static bool check_qset(struct call *call)
{
    return call->request.count > 1 ||
           refuse(call, "ERR wrong number of arguments for 'qset' command");
}

static void edit_qset(const struct call *call, struct queue_settings *settings)
{
    args_store(&call->args, qset_args, ALL_SETTINGS, settings);
    if (args_has(&call->args, FIRST_SETTING + QUEUE_BACKOFF))
        settings->backoff_steps = args_steps(&call->args, FIRST_SETTING + QUEUE_BACKOFF);
}

static bool run_qset(struct call *call)
{
    return run_edit(call, edit_qset);
}

static bool foresee_qset(struct forecast *forecast, struct call *call)
{
    return foresee_edit(forecast, call, edit_qset);
}

const struct command configure_commands[] = {
    {.name = "PAUSE",
     .summary = "Stop delivering from a queue or a group, or one job",
     .args = pause_args,
     .flags = COMMAND_WRITES | COMMAND_FEW_OPTIONS,
     .categories = CATEGORY_MANAGE,
     .categories_with_id = CATEGORY_PRODUCE,
     .run = run_pause,
     .more_log_bytes = settings_log_bytes,
     .forecast = foresee_pause},
    {.name = "RESUME",
     .summary = "End a pause",
     .args = resume_args,
     .flags = COMMAND_WRITES | COMMAND_FEW_OPTIONS,
     .categories = CATEGORY_MANAGE,
     .categories_with_id = CATEGORY_PRODUCE,
     .run = run_resume,
     .more_log_bytes = settings_log_bytes,
     .forecast = foresee_resume},
    {.name = "QSET",
     .summary = "Set the defaults and limits of a queue or a group",
     .args = qset_args,
     .flags = COMMAND_WRITES,
     .categories = CATEGORY_MANAGE,
     .check = check_qset,
     .run = run_qset,
     .more_log_bytes = settings_log_bytes,
     .forecast = foresee_qset},
    {0},
};
