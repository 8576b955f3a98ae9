#include "request/foreseen.h"

#include "core/family.h"
#include "request/limits.h"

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
                                  .memory_bytes = core_needed_bytes(core)};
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

struct foreseen_queue *foreseen_queue_at(struct forecast *forecast, const struct call *call,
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

struct foreseen_group *foreseen_group_named(struct forecast *forecast, const struct call *call,
                                            struct bytes name)
{
    return group_in(forecast, foreseen_queue_at(forecast, call, 0), name);
}

static void copy_spec(struct job_spec *to, struct job_spec from)
{
    schedule_retain(from.schedule);
    schedule_release(to->schedule);
    *to = from;
}

void foreseen_set_spec(struct foreseen_job *job, struct job_spec spec)
{
    copy_spec(&job->spec, spec);
    job->exists = true;
    job->has_replacement = false;
}

void foreseen_set_replacement(struct foreseen_job *job, struct job_spec spec)
{
    copy_spec(&job->replacement, spec);
    job->has_replacement = true;
}

void foreseen_stop_counting(struct foreseen_queue *queue, struct foreseen_job *job)
{
    if (!job->counted_in)
        return;
    queue->added--;
    g_steal_pointer(&job->counted_in)->added--;
}

void foreseen_count_in(struct foreseen_queue *queue, struct foreseen_group *group,
                       struct foreseen_job *job)
{
    foreseen_stop_counting(queue, job);
    queue->added++;
    group->added++;
    job->counted_in = group;
}

void foreseen_end_generation(struct foreseen_job *job, bool is_sure)
{
    job->kin.generation++;
    job->kin.has_family = false;
    if (!is_sure)
        return;
    job->kin.sure_generation = job->kin.generation;
    job->kin.is_parent = false;
}

void foreseen_remove(struct forecast *forecast, struct foreseen_queue *queue,
                     struct foreseen_job *job)
{
    forecast->memory_bytes -= job->freed_bytes;
    foreseen_stop_counting(queue, job);
    job->exists = job->may_end = false;
    job->answered = true;
    job->freed_bytes = 0;
    job->kin.parent = NULL;
    job->kin.is_parent = false;
    foreseen_end_generation(job, false);
}

void foreseen_settle(struct foreseen_queue *queue, struct foreseen_job *job, struct now now)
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
    foreseen_stop_counting(queue, job);
    if (status->state == JOB_EXPIRED) {
        job->kin.is_parent = false;
        foreseen_end_generation(job, false);
    }
}

bool foreseen_may_be_gone(const struct foreseen_job *job, struct now now)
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

    foreseen_set_spec(job, job_spec(present));
    if (replacement)
        foreseen_set_replacement(job, job_spec(replacement));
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

bool foreseen_keeps_parent(const struct foreseen_job *job)
{
    return job->kin.parent && job->kin.parent->kin.generation == job->kin.parents_generation;
}

static void review_parent(struct foreseen_job *job, struct now now)
{
    const struct foreseen_job *parent = job->kin.parent;

    if (parent->kin.sure_generation > job->kin.parents_generation) {
        job->kin.parent = NULL;
        job->spec.parentage.family = 0;
    } else if (!foreseen_keeps_parent(job) || foreseen_may_be_gone(parent, now) ||
               job_has_stayed(&parent->spec, &parent->queue->settings, now)) {
        job->may_end |= state_has_ended(job->spec.status.state);
    }
}

struct foreseen_job *foreseen_job_named(struct forecast *forecast, struct foreseen_queue *queue,
                                        struct bytes id)
{
    struct foreseen_job *job = find_job(forecast, queue, id);

    if (job->kin.parent)
        review_parent(job, forecast->core->now);
    if (job->exists && job_has_stayed(&job->spec, &queue->settings, forecast->core->now))
        foreseen_remove(forecast, queue, job);
    return job;
}
