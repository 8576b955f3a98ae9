#include "request/exec_forecast.h"

#include "request/parent_rules.h"

struct foreseen_queue {
    struct bytes name;
    const struct queue *present; /* may be NULL */
    struct queue_settings settings;
    int64_t added; /* to its length */
    bool holds_place;
    int64_t blind_takes;
};

struct foreseen_group {
    struct queue_settings settings;
    int64_t added; /* to its length */
    bool exists;   /* for certain */
};

/* A job loses its children when it is done, expires or is removed. That ends one generation. */
struct foreseen_kin {
    struct foreseen_job *parent; /* NULL unless it has one, or may have */
    int64_t parents_generation;
    int64_t generation;
    int64_t sure_generation; /* those before it have ended for certain */
    bool has_family;
    bool is_parent;
};

struct foreseen_job {
    struct foreseen_queue *queue;
    struct foreseen_kin kin;
    struct job_spec spec;        /* holds a reference to its schedule */
    struct job_spec replacement; /* likewise */
    bool has_replacement;
    bool exists;
    bool answered; /* so its receipt counts no more */
    bool may_end;  /* for all that can be told */
    struct foreseen_group
        *counted_in; /* NULL unless it is in the length of its queue and of this */
    int64_t freed_bytes;
    int64_t answered_bytes; /* what removing it frees once it has been answered */
    int64_t blind_takes;    /* that came before it was added */
};

static void free_job(void *pointer)
{
    struct foreseen_job *job = pointer;

    schedule_release(job->spec.schedule);
    schedule_release(job->replacement.schedule);
    g_free(job);
}

static GHashTable *table_of_bytes(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 free_value);
}

void forecast_init(struct forecast *forecast, const struct core *core)
{
    *forecast = (struct forecast){.core = core,
                                  .queues = table_of_bytes(g_free),
                                  .groups = table_of_bytes(g_free),
                                  .jobs = table_of_bytes(free_job),
                                  .memory_bytes = core->memory_bytes};
}

void forecast_fini(struct forecast *forecast)
{
    g_hash_table_destroy(forecast->queues);
    g_hash_table_destroy(forecast->groups);
    g_hash_table_destroy(forecast->jobs);
}

/* Salted, since GLib's hash is one that a client could flood. */
static GBytes *key_of(const struct core *core, struct bytes queue, struct bytes id)
{
    struct buffer key = {0};

    encode_unsigned(&key, job_hash_id(queue, job_hash_id(id, core->hash_key)));
    encode_bytes(&key, queue);
    encode_bytes(&key, id);
    return g_bytes_new_take(key.data, key.size);
}

static struct foreseen_queue *queue_named(struct forecast *forecast, struct bytes name)
{
    g_autoptr(GBytes) key = key_of(forecast->core, name, NO_BYTES);
    struct foreseen_queue *queue = g_hash_table_lookup(forecast->queues, key);

    if (!queue) {
        queue = g_new0(struct foreseen_queue, 1);
        queue->name = name;
        queue->present = queue_find(forecast->core, name);
        queue->settings = *queue_settings(queue->present);
        g_hash_table_insert(forecast->queues, g_steal_pointer(&key), queue);
    }
    return queue;
}

static struct foreseen_queue *queue_at(struct forecast *forecast, const struct call *call,
                                       size_t index)
{
    return queue_named(forecast, call_queue_name(call, index));
}

static struct foreseen_group *group_in(struct forecast *forecast,
                                       const struct foreseen_queue *queue, struct bytes name)
{
    g_autoptr(GBytes) key = key_of(forecast->core, queue->name, name);
    struct foreseen_group *group = g_hash_table_lookup(forecast->groups, key);

    if (!group) {
        group = g_new0(struct foreseen_group, 1);
        group->settings = *queue_settings_of(queue->present, name.data ? name : bytes_of(""));
        g_hash_table_insert(forecast->groups, g_steal_pointer(&key), group);
    }
    return group;
}

static struct foreseen_group *group_named(struct forecast *forecast, const struct call *call,
                                          struct bytes name)
{
    return group_in(forecast, queue_at(forecast, call, 0), name);
}

static void copy_spec(struct job_spec *to, struct job_spec from)
{
    schedule_retain(from.schedule);
    schedule_release(to->schedule);
    *to = from;
}

static void set_spec(struct foreseen_job *job, struct job_spec spec)
{
    copy_spec(&job->spec, spec);
    job->exists = true;
    job->has_replacement = false;
}

static void set_replacement(struct foreseen_job *job, struct job_spec spec)
{
    copy_spec(&job->replacement, spec);
    job->has_replacement = true;
}

static void stop_counting(struct foreseen_queue *queue, struct foreseen_job *job)
{
    if (!job->counted_in)
        return;
    queue->added--;
    g_steal_pointer(&job->counted_in)->added--;
}

static void count_in(struct foreseen_queue *queue, struct foreseen_group *group,
                     struct foreseen_job *job)
{
    stop_counting(queue, job);
    queue->added++;
    group->added++;
    job->counted_in = group;
}

/* What time brings about is not sure: a queue catches up only when a command names it. */
static void end_generation(struct foreseen_job *job, bool is_sure)
{
    job->kin.generation++;
    job->kin.has_family = false;
    if (!is_sure)
        return;
    job->kin.sure_generation = job->kin.generation;
    job->kin.is_parent = false;
}

static void remove_job(struct forecast *forecast, struct foreseen_queue *queue,
                       struct foreseen_job *job)
{
    forecast->memory_bytes -= job->freed_bytes;
    stop_counting(queue, job);
    job->exists = job->may_end = false;
    job->answered = true;
    job->freed_bytes = 0;
    job->kin.parent = NULL;
    job->kin.is_parent = false;
    end_generation(job, false);
}

/* What time does at once to a job that has just been changed. */
static void settle(struct foreseen_queue *queue, struct foreseen_job *job, struct now now)
{
    struct status *status = &job->spec.status;
    int64_t maxlate_us = job->spec.options.values[OPTION_MAXLATE];

    if (!state_is_waiting(status->state) || maxlate_us == UNSET ||
        !instant_has_come(instant_after(status->due, maxlate_us), now))
        return;
    job->may_end |= job->spec.schedule != NULL;
    if (job->spec.schedule)
        return;
    status_end(status, status->attempt > 0 ? JOB_DEAD : JOB_EXPIRED, now.elapsed, &queue->settings);
    stop_counting(queue, job);
    if (status->state == JOB_EXPIRED) {
        job->kin.is_parent = false;
        end_generation(job, false);
    }
}

static bool may_be_gone(const struct foreseen_job *job, struct now now)
{
    const struct status *status = &job->spec.status;

    return job->exists && (job->may_end || (job->queue->blind_takes > job->blind_takes &&
                                            state_is_waiting(status->state) &&
                                            instant_has_come(status->timer, now)));
}

static void start_from(struct forecast *forecast, struct foreseen_job *job,
                       const struct job *present)
{
    const struct job *replacement = job_replacement(present);

    set_spec(job, job_spec(present));
    if (replacement)
        set_replacement(job, job_spec(replacement));
    if (state_is_waiting(present->state))
        job->counted_in = group_in(forecast, job->queue, job->spec.group);
    job->freed_bytes = limits_freed_bytes(present);
    job->answered_bytes = job_memory_bytes(replacement ? replacement : present);
    job->kin.has_family = job_family(present);
    job->kin.is_parent = job_is_parent(present);
}

/* The first time, it is as it is now. So is each ancestor that has not been looked at. */
static struct foreseen_job *find_job(struct forecast *forecast, struct foreseen_queue *queue,
                                     struct bytes id)
{
    struct foreseen_job *first = NULL;
    struct foreseen_job **link = &first;
    struct token token;

    for (;;) {
        g_autoptr(GBytes) key = key_of(forecast->core, queue->name, id);

        if ((*link = g_hash_table_lookup(forecast->jobs, key)))
            return first;

        const struct job *present = queue_find_job(queue->present, id);
        struct foreseen_job *job = *link = g_new0(struct foreseen_job, 1);

        job->queue = queue;
        g_hash_table_insert(forecast->jobs, g_steal_pointer(&key), job);
        if (present)
            start_from(forecast, job, present);
        if (!present || !job_parent(present))
            return first;
        queue = queue_named(forecast, job_queue(job_parent(present))->name);
        id = job_id(job_parent(present), &token);
        link = &job->kin.parent;
    }
}

static bool is_in_parents_generation(const struct foreseen_job *job)
{
    return job->kin.parent && job->kin.parent->kin.generation == job->kin.parents_generation;
}

static void review_parent(struct foreseen_job *job, struct now now)
{
    const struct foreseen_job *parent = job->kin.parent;

    if (parent->kin.sure_generation > job->kin.parents_generation) {
        job->kin.parent = NULL;
        job->spec.parentage.family = 0;
    } else if (!is_in_parents_generation(job) || may_be_gone(parent, now) ||
               job_has_stayed(&parent->spec, &parent->queue->settings, now)) {
        job->may_end |= state_has_ended(job->spec.status.state);
    }
}

static struct foreseen_job *job_named(struct forecast *forecast, struct foreseen_queue *queue,
                                      struct bytes id)
{
    struct foreseen_job *job = find_job(forecast, queue, id);

    if (job->kin.parent)
        review_parent(job, forecast->core->now);
    if (job->exists && job_has_stayed(&job->spec, &queue->settings, forecast->core->now))
        remove_job(forecast, queue, job);
    return job;
}

static struct usage usage_of(struct forecast *forecast, const struct call *call, struct bytes name)
{
    const struct foreseen_queue *queue = queue_at(forecast, call, 0);
    const struct foreseen_group *group = group_named(forecast, call, name);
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
    queue_at(forecast, call, 0)->holds_place = usage->holds_place;
    group_named(forecast, call, name)->exists = true;
    forecast->coming_queues = usage->coming_queues;
    forecast->memory_bytes = usage->memory_bytes;
}

/* The job that the call names as a parent, if that is sure to be there; or else NULL. */
static struct foreseen_job *parent_named(struct forecast *forecast, const struct call *call)
{
    if (!call->kin.parent_queue.data)
        return NULL;

    struct foreseen_job *parent =
        job_named(forecast, queue_at(forecast, call, 1), call->kin.parent_id);

    return parent->exists && !may_be_gone(parent, call->core->now) ? parent : NULL;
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
                                  old && old->kin.parent == parent && is_in_parents_generation(old),
                              .old_is_parent = old && old->kin.is_parent};

    if (parent) {
        facts.parent_state = parent->spec.status.state;
        facts.parent_is_periodic =
            parent->spec.schedule || (parent->has_replacement && parent->replacement.schedule);
        facts.parent_has_family = parent->kin.has_family;
    }
    for (; parent && facts.parent_level <= TREE_MAX_LEVELS; facts.parent_level++)
        parent = is_in_parents_generation(parent) ? parent->kin.parent : NULL;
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
    struct foreseen_group *group = group_named(forecast, call, call->spec.group);
    struct usage usage = usage_of(forecast, call, call->spec.group);
    struct status status = call->spec.status;
    int64_t bytes = MAX(job->freed_bytes, limits_job_bytes(call));

    usage.length -= job->counted_in != NULL;
    usage.group_length -= job->counted_in == group;
    if (!accepts_kin(forecast, call, NULL, &usage) ||
        !limits_accept_job(call, ENQUEUE_ADD, NULL, job->freed_bytes, &usage))
        return false;
    end_generation(job, false);
    call->spec.status = status;
    forecast->memory_bytes += bytes - job->freed_bytes;
    job->freed_bytes = bytes;

    /* It may as well stay in the group that it is in. */
    if (job->counted_in && job->counted_in != group)
        job->counted_in->added++;
    count_in(queue, group, job);
    return true;
}

/* A leased job stays as it is until it is answered, and one declared again keeps its receipt. */
static void redefine(struct forecast *forecast, struct foreseen_job *job, const struct call *call,
                     enum enqueue_plan plan)
{
    struct foreseen_queue *queue = queue_at(forecast, call, 0);
    struct job_spec spec = call->spec;
    bool is_leased = job->exists && job->spec.status.state == JOB_LEASED;

    job->answered_bytes = limits_job_bytes(call);
    if (plan == ENQUEUE_REDEFINE)
        status_resume(&spec.status);
    if (is_leased && plan == ENQUEUE_REDEFINE) {
        set_replacement(job, spec);
        return;
    }
    if (job->exists)
        status_inherit(&spec.status, &job->spec.status);
    if (plan == ENQUEUE_REDECLARE) {
        spec = edit_redeclared(job->spec, &call->spec);
        job->may_end |= !is_leased && (spec.schedule->times || spec.schedule->until.us != NEVER_US);
    }
    if (state_has_ended(spec.status.state))
        stop_counting(queue, job);
    else if (plan == ENQUEUE_ADD || job->counted_in)
        count_in(queue, group_named(forecast, call, spec.group), job);
    else if (!bytes_equal(job->spec.group, spec.group))
        group_named(forecast, call, spec.group)->added++; /* it had gone back to waiting */
    set_spec(job, spec);
    settle(queue, job, call->core->now);
    job->answered |= plan != ENQUEUE_REDECLARE;
    job->freed_bytes = is_leased ? 0 : job->answered_bytes;
}

bool forecast_enqueue(struct forecast *forecast, struct call *call)
{
    struct foreseen_queue *queue = queue_at(forecast, call, 0);
    struct foreseen_job nameless = {.queue = queue};
    struct foreseen_job *job =
        call->spec.id.size > 0 ? job_named(forecast, queue, call->spec.id) : &nameless;
    const struct job_spec *old = job->exists ? &job->spec : NULL;
    enum enqueue_plan plan = limits_plan(call, old);

    limits_plan_wait(call, old && job->has_replacement ? &job->replacement : old);
    if (may_be_gone(job, call->core->now) && !accepts_anew(forecast, queue, job, call))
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
    return job_named(forecast, queue_at(forecast, call, 0), args_text(&call->args, 1));
}

bool forecast_cancel(struct forecast *forecast, struct call *call)
{
    struct foreseen_job *job = job_of_call(forecast, call);

    end_generation(job, job->exists);
    remove_job(forecast, job->queue, job);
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
        settle(queue_at(forecast, call, 0), job, call->core->now);
    }
}

bool forecast_job_state(struct forecast *forecast, struct call *call, struct bytes id,
                        enum job_state *state)
{
    const struct foreseen_job *job = job_named(forecast, queue_at(forecast, call, 0), id);

    *state = job->spec.status.state;
    return (job->exists && !may_be_gone(job, call->core->now)) || refuse_as_no_job(call, id);
}

void forecast_resume(struct forecast *forecast, struct call *call, struct bytes id)
{
    struct foreseen_job *job = job_named(forecast, queue_at(forecast, call, 0), id);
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
        job_named(forecast, queue_at(forecast, call, 0), job_id(present, &token));

    return job->answered ? NULL : job;
}

void forecast_answer(struct forecast *forecast, struct call *call, const struct job *present,
                     const struct nack *nack)
{
    struct foreseen_job *job = job_to_answer(forecast, call, present);

    if (!job || (nack && job->spec.status.state == JOB_DEAD))
        return;

    struct foreseen_queue *queue = queue_at(forecast, call, 0);

    if (job->has_replacement)
        status_inherit(&job->replacement.status, &job->spec.status);
    set_spec(job, job->has_replacement ? job->replacement
                                       : run_foresee(present, job->spec, nack, &queue->settings));
    settle(queue, job, call->core->now);
    job->answered = true;
    job->freed_bytes = job->answered_bytes;
    if (job->spec.status.state == JOB_DONE)
        end_generation(job, true);
    if (job_has_stayed(&job->spec, &queue->settings, call->core->now))
        remove_job(forecast, queue, job);
}

void forecast_extend(struct forecast *forecast, struct call *call, const struct job *present)
{
    struct foreseen_job *job = job_to_answer(forecast, call, present);

    if (!job || !state_is_waiting(job->spec.status.state) || !run_may_extend(present))
        return;
    job->spec.status.state = JOB_LEASED;
    job->freed_bytes = 0;
    stop_counting(queue_at(forecast, call, 0), job);
}

void forecast_blind_take(struct forecast *forecast, struct call *call)
{
    for (size_t i = 0; i < call_queue_count(call); i++)
        queue_at(forecast, call, i)->blind_takes++;
}

static struct queue_settings *settings_of(struct forecast *forecast, const struct call *call,
                                          struct bytes group)
{
    return group.data ? &group_named(forecast, call, group)->settings
                      : &queue_at(forecast, call, 0)->settings;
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
