#include "request/exec_forecast.h"

#include "request/parent_rules.h"

static struct usage usage_of(struct forecast *forecast, const struct call *call, struct bytes name)
{
    const struct foreseen_queue *queue = foreseen_queue_at(forecast, call, 0);
    const struct foreseen_group *group = foreseen_group_named(forecast, call, name);
    struct usage usage = limits_usage(call, name);

    usage.length += queue->added;
    usage.maxlen = queue->settings.values[QUEUE_MAXLEN];
    usage.group_length += group->added;
    usage.group_maxlen = group_limit(&group->settings, &queue->settings, QUEUE_MAXLEN);
    usage.queue_exists |= queue->holds_place;
    usage.group_exists |= group->exists;
    usage.holds_place |= queue->holds_place;
    usage.coming_queues = forecast->coming_queues;
    usage.memory_bytes = forecast->memory_bytes;
    return usage;
}

/* All but the lengths. */
static void keep_usage(struct forecast *forecast, const struct call *call, struct bytes name,
                       const struct usage *usage)
{
    foreseen_queue_at(forecast, call, 0)->holds_place = usage->holds_place;
    foreseen_group_named(forecast, call, name)->exists = true;
    forecast->coming_queues = usage->coming_queues;
    forecast->memory_bytes = usage->memory_bytes;
}

/* The job that the call names as a parent, if that is sure to be there; or else NULL. */
static struct foreseen_job *parent_named(struct forecast *forecast, const struct call *call)
{
    if (!call->kin.parent_queue.data)
        return NULL;

    struct foreseen_job *parent =
        foreseen_job_named(forecast, foreseen_queue_at(forecast, call, 1), call->kin.parent_id);

    return parent->exists && !foreseen_may_be_gone(parent, call->core->now) ? parent : NULL;
}

/* `old` is the job that has the id, or NULL. */
static bool accepts_kin(struct forecast *forecast, struct call *call,
                        const struct foreseen_job *old, struct usage *usage)
{
    const struct foreseen_job *parent = parent_named(forecast, call);
    struct kin_facts facts = {.parent_exists = parent,
                              .old_exists = old,
                              .old_has_parent = old && old->kin.parent,
                              .old_has_that_parent =
                                  old && old->kin.parent == parent && foreseen_keeps_parent(old),
                              .old_is_parent = old && old->kin.is_parent};

    if (parent) {
        facts.parent_state = parent->spec.status.state;
        facts.parent_is_periodic =
            parent->spec.schedule || (parent->has_replacement && parent->replacement.schedule);
        facts.parent_has_family = parent->kin.has_family;
    }
    for (; parent && facts.parent_level <= TREE_MAX_LEVELS; facts.parent_level++)
        parent = foreseen_keeps_parent(parent) ? parent->kin.parent : NULL;
    return parent_rules_accept(call, &facts, usage);
}

static void join_family(struct forecast *forecast, struct call *call, struct foreseen_job *job)
{
    struct foreseen_job *parent = job->kin.parent = parent_named(forecast, call);

    job->kin.is_parent |= call_loads_parent(call);
    job->kin.has_family |= call_loads_parent(call);
    if (!parent)
        return;
    job->kin.parents_generation = parent->kin.generation;
    parent->kin.has_family = parent->kin.is_parent = true;
    call->spec.parentage.family = 1; /* its number does not matter */
}

/* Judges the call as one that finds the id free, and keeps the memory that it would then take. */
static bool accepts_anew(struct forecast *forecast, struct foreseen_queue *queue,
                         struct foreseen_job *job, struct call *call)
{
    struct foreseen_group *group = foreseen_group_named(forecast, call, call->spec.group);
    struct usage usage = usage_of(forecast, call, call->spec.group);
    struct status status = call->spec.status;
    int64_t bytes = MAX(job->freed_bytes, limits_job_bytes(call));

    usage.length -= job->counted_in != NULL;
    usage.group_length -= job->counted_in == group;
    if (!accepts_kin(forecast, call, NULL, &usage) ||
        !limits_accept_job(call, ENQUEUE_ADD, NULL, job->freed_bytes, &usage))
        return false;
    foreseen_end_generation(job, false);
    call->spec.status = status;
    forecast->memory_bytes += bytes - job->freed_bytes;
    job->freed_bytes = bytes;

    /* It may as well stay in the group that it is in. */
    if (job->counted_in && job->counted_in != group)
        job->counted_in->added++;
    foreseen_count_in(queue, group, job);
    return true;
}

/* A leased job stays as it is until it is answered, and one declared again keeps its receipt. */
static void redefine(struct forecast *forecast, struct foreseen_job *job, const struct call *call,
                     enum enqueue_plan plan)
{
    struct foreseen_queue *queue = foreseen_queue_at(forecast, call, 0);
    struct job_spec spec = call->spec;
    bool is_leased = job->exists && job->spec.status.state == JOB_LEASED;

    job->answered_bytes = limits_job_bytes(call);
    if (plan == ENQUEUE_REDEFINE)
        status_resume(&spec.status);
    if (is_leased && plan == ENQUEUE_REDEFINE) {
        foreseen_set_replacement(job, spec);
        return;
    }
    if (job->exists)
        status_inherit(&spec.status, &job->spec.status);
    if (plan == ENQUEUE_REDECLARE) {
        spec = edit_redeclared(job->spec, &call->spec);
        job->may_end |= !is_leased && (spec.schedule->times || spec.schedule->until.us != NEVER_US);
    }
    if (state_has_ended(spec.status.state))
        foreseen_stop_counting(queue, job);
    else if (plan == ENQUEUE_ADD || job->counted_in)
        foreseen_count_in(queue, foreseen_group_named(forecast, call, spec.group), job);
    else if (!bytes_equal(job->spec.group, spec.group))
        foreseen_group_named(forecast, call, spec.group)->added++; /* it had gone back to waiting */
    foreseen_set_spec(job, spec);
    foreseen_settle(queue, job, call->core->now);
    job->answered |= plan != ENQUEUE_REDECLARE;
    job->freed_bytes = is_leased ? 0 : job->answered_bytes;
}

bool forecast_enqueue(struct forecast *forecast, struct call *call)
{
    struct foreseen_queue *queue = foreseen_queue_at(forecast, call, 0);
    struct foreseen_job nameless = {.queue = queue};
    struct foreseen_job *job =
        call->spec.id.size > 0 ? foreseen_job_named(forecast, queue, call->spec.id) : &nameless;
    const struct job_spec *old = job->exists ? &job->spec : NULL;
    enum enqueue_plan plan = limits_plan(call, old);

    limits_plan_wait(call, old && job->has_replacement ? &job->replacement : old);
    if (foreseen_may_be_gone(job, call->core->now) && !accepts_anew(forecast, queue, job, call))
        return false;
    if (plan == ENQUEUE_EXISTS)
        return true;

    struct usage usage = usage_of(forecast, call, call->spec.group);

    if ((plan != ENQUEUE_DEAD && !accepts_kin(forecast, call, old ? job : NULL, &usage)) ||
        !limits_accept_job(call, plan, old, job->freed_bytes, &usage))
        return false;
    join_family(forecast, call, job);
    keep_usage(forecast, call, call->spec.group, &usage);
    job->blind_takes = queue->blind_takes;
    redefine(forecast, job, call, plan);
    schedule_release(nameless.spec.schedule);
    return true;
}

static struct foreseen_job *job_of_call(struct forecast *forecast, const struct call *call)
{
    return foreseen_job_named(forecast, foreseen_queue_at(forecast, call, 0),
                              args_text(&call->args, 1));
}

bool forecast_cancel(struct forecast *forecast, struct call *call)
{
    struct foreseen_job *job = job_of_call(forecast, call);

    foreseen_end_generation(job, job->exists);
    foreseen_remove(forecast, job->queue, job);
    return true;
}

bool forecast_retry(struct forecast *forecast, struct call *call)
{
    struct foreseen_job *job = job_of_call(forecast, call);

    if (job->exists && job->spec.status.state == JOB_DEAD) {
        status_retry(&job->spec.status, instant_of(call->core->now.elapsed));
        job->answered = true;
    }
    return true;
}

void forecast_reschedule(struct forecast *forecast, struct call *call, struct instant due)
{
    struct foreseen_job *job = job_of_call(forecast, call);

    if (job->exists && state_is_waiting(job->spec.status.state)) {
        status_set_due(&job->spec.status, due);
        foreseen_settle(foreseen_queue_at(forecast, call, 0), job, call->core->now);
    }
}

bool forecast_job_state(struct forecast *forecast, struct call *call, struct bytes id,
                        enum job_state *state)
{
    const struct foreseen_job *job =
        foreseen_job_named(forecast, foreseen_queue_at(forecast, call, 0), id);

    *state = job->spec.status.state;
    return (job->exists && !foreseen_may_be_gone(job, call->core->now)) ||
           refuse_as_no_job(call, id);
}

void forecast_resume(struct forecast *forecast, struct call *call, struct bytes id)
{
    struct foreseen_job *job =
        foreseen_job_named(forecast, foreseen_queue_at(forecast, call, 0), id);
    const struct schedule *schedule = job->spec.schedule;
    struct status *status = &job->spec.status;

    if (!status_is_paused(status))
        return;
    schedule_merge(schedule, status, call->core->now);
    status_resume(status);
    job->may_end |= schedule && !schedule_allows(schedule, status->due, call->core->now);
}

/* The job that a receipt names, or NULL if the receipt will no longer count. */
static struct foreseen_job *job_to_answer(struct forecast *forecast, const struct call *call,
                                          const struct job *present)
{
    if (!present)
        return NULL;

    struct token token;
    struct foreseen_job *job =
        foreseen_job_named(forecast, foreseen_queue_at(forecast, call, 0), job_id(present, &token));

    return job->answered ? NULL : job;
}

void forecast_answer(struct forecast *forecast, struct call *call, const struct job *present,
                     const struct nack *nack)
{
    struct foreseen_job *job = job_to_answer(forecast, call, present);

    if (!job || (nack && job->spec.status.state == JOB_DEAD))
        return;

    struct foreseen_queue *queue = foreseen_queue_at(forecast, call, 0);

    if (job->has_replacement)
        status_inherit(&job->replacement.status, &job->spec.status);
    foreseen_set_spec(job, job->has_replacement
                               ? job->replacement
                               : run_foresee(present, job->spec, nack, &queue->settings));
    foreseen_settle(queue, job, call->core->now);
    job->answered = true;
    job->freed_bytes = job->answered_bytes;
    if (job->spec.status.state == JOB_DONE)
        foreseen_end_generation(job, true);
    if (job_has_stayed(&job->spec, &queue->settings, call->core->now))
        foreseen_remove(forecast, queue, job);
}

void forecast_extend(struct forecast *forecast, struct call *call, const struct job *present)
{
    struct foreseen_job *job = job_to_answer(forecast, call, present);

    if (!job || !state_is_waiting(job->spec.status.state) || !run_may_extend(present))
        return;
    job->spec.status.state = JOB_LEASED;
    job->freed_bytes = 0;
    foreseen_stop_counting(foreseen_queue_at(forecast, call, 0), job);
}

void forecast_blind_take(struct forecast *forecast, struct call *call)
{
    for (size_t i = 0; i < call_queue_count(call); i++)
        foreseen_queue_at(forecast, call, i)->blind_takes++;
}

static struct queue_settings *settings_of(struct forecast *forecast, const struct call *call,
                                          struct bytes group)
{
    return group.data ? &foreseen_group_named(forecast, call, group)->settings
                      : &foreseen_queue_at(forecast, call, 0)->settings;
}

struct queue_settings forecast_settings(struct forecast *forecast, struct call *call,
                                        struct bytes group)
{
    return *settings_of(forecast, call, group);
}

bool forecast_set_settings(struct forecast *forecast, struct call *call, struct bytes group,
                           const struct queue_settings *settings)
{
    struct usage usage = usage_of(forecast, call, group);

    if (settings_equal(settings, settings_of(forecast, call, group)))
        return true;
    if (!limits_accept_settings(call, group, settings, &usage))
        return false;
    keep_usage(forecast, call, group, &usage);
    *settings_of(forecast, call, group) = *settings;
    return true;
}
