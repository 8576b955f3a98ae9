#include "core/change.h"

#include "core/format1.h"
#include "core/format2.h"
#include "core/periodic_index.h"
#include "core/state_heaps.h"
#include "core/waiter.h"

static void install(struct queue *queue, struct job *job)
{
    table_add(&queue->jobs, &job->link);
    periodic_index_add(queue, job);
    queue->serial_like_ids += token_read_id(job_stored_id(job)) != 0;
    queue->highest_serial = MAX(queue->highest_serial, job->place.serial);
    state_heaps_add(job);
    if (queue->jobs.count == 1)
        queue_set_kept(queue, true);
}

static void uninstall(struct queue *queue, struct job *job)
{
    state_heaps_remove(job);
    queue->serial_like_ids -= token_read_id(job_stored_id(job)) != 0;
    periodic_index_remove(queue, job);
    table_remove(&queue->jobs, &job->link);
}

/* Puts a new job in an old one's place, and hands on what is not stored. */
static void succeed(struct queue *queue, struct job *old, struct job *job)
{
    uninstall(queue, old);
    waiters_move_watchers(old, job);
    if (old->state == JOB_LEASED && job->state == JOB_LEASED) {
        job->extra->worker = g_steal_pointer(&old->extra->worker);
        job->extra->lease_batch = old->extra->lease_batch;
    }
    job_free(old);
    install(queue, job);
    waiters_tell_if_ended(job);
}

static struct job *apply_job(struct queue *queue, struct job *old, const struct job_spec *spec)
{
    struct job *job = job_new(queue, spec);

    if (old)
        succeed(queue, old, job);
    else
        install(queue, job);
    return job;
}

static void apply_status(struct job *job, const struct status *status, struct notes notes)
{
    state_heaps_remove(job);
    job_set_status(job, status, notes);
    state_heaps_add(job);
    waiters_tell_if_ended(job);
}

static void apply_remove(struct job *job)
{
    struct queue *queue = job_queue(job);

    waiters_tell_removed(job);
    uninstall(queue, job);
    job_free(job);
    if (queue->jobs.count == 0)
        queue_review(queue);
}

static void apply_replacement(struct job *job, const struct job_spec *spec)
{
    state_heaps_remove(job);
    g_clear_pointer(&job_extend(job)->replacement, job_free);
    job->extra->replacement = job_new(job_queue(job), spec);
    state_heaps_add(job);
}

static void apply_takeover(struct job *job)
{
    if (!job_replacement(job))
        return;
    state_heaps_remove(job);

    struct job *successor = g_steal_pointer(&job->extra->replacement);

    state_heaps_add(job);

    /* Replay keeps a replacement only if it has the record of the job that is replaced. */
    successor->record_batch = job->record_batch;
    succeed(job_queue(job), job, successor);
}

static void apply_sweep(struct queue *queue, const struct sweep *sweep)
{
    queue->sweep = *sweep;
    queue->core->sweeps++;
    if (sweep->kind == SWEEP_DELETE) {
        struct queue_settings none = queue_no_settings();

        queue_set_settings(queue, &none);
        queue_set_kept(queue, false);
        memset(queue->totals, 0, sizeof queue->totals);
    }
    queue_review(queue);
    queue_expect(queue, instant_of(queue->core->now.elapsed));
}

/* The last of a heap is the cheapest to remove. */
static struct job *next_to_sweep(const struct queue *queue)
{
    for (enum job_state state = 0; state < JOB_STATES; state++) {
        for (size_t half = 0; half < 2 && queue->sweep.states >> state & 1; half++) {
            const struct heap *heap = &queue->heaps[state][half];

            if (heap->count > 0)
                return job_of(heap->entries[heap->count - 1].node);
        }
    }
    return NULL;
}

void change_sweep_step(struct queue *queue)
{
    struct job *job = next_to_sweep(queue);

    if (!job) {
        queue->sweep.kind = SWEEP_NONE;
        queue->core->sweeps--;
        queue_review(queue);
    } else if (queue->sweep.kind == SWEEP_RETRY) {
        struct status status = job_status(job);

        status_begin_run(&status, instant_of(queue->sweep.at.elapsed));
        apply_status(job, &status, NO_NOTES);
    } else {
        apply_remove(job);
    }
}

static void apply_to_job(struct queue *queue, enum record_type type, const struct job_spec *spec)
{
    struct token token;
    struct job *job =
        queue_find_job(queue, spec->id.size ? spec->id : token_for_id(spec->serial, &token));

    if (type == RECORD_JOB)
        apply_job(queue, job, spec);
    else if (job && type == RECORD_REPLACEMENT)
        apply_replacement(job, spec);
    else if (!job || job->place.serial != spec->serial)
        return;
    else if (type == RECORD_STATUS)
        apply_status(job, &spec->status, spec->notes);
    else if (type == RECORD_REMOVE)
        apply_remove(job);
    else
        apply_takeover(job);
}

void change_apply(struct queue *queue, const struct record *record)
{
    if (record->type == RECORD_QUEUE)
        queue_set_settings(queue, record->settings);
    else if (record->type == RECORD_SWEEP)
        apply_sweep(queue, record->sweep);
    else
        apply_to_job(queue, record->type, record->job);
}

static void log_record(struct core *core, const struct record *record)
{
    (core->format >= 2 ? format2_encode : format1_encode)(&core->records, record);
}

static void log_job(struct queue *queue, enum record_type type, struct job_spec *spec)
{
    log_record(queue->core, &(struct record){type, queue->name, .job = spec});
}

static void log_name(const struct job *job, enum record_type type)
{
    struct job_spec spec;

    spec.serial = job->place.serial;
    spec.id = job_stored_id(job);
    log_job(job_queue(job), type, &spec);
}

static void log_settings(struct queue *queue, struct queue_settings *settings)
{
    log_record(queue->core, &(struct record){RECORD_QUEUE, queue->name, .settings = settings});
}

struct job *change_job(struct queue *queue, struct job *old, struct job_spec *spec)
{
    log_job(queue, RECORD_JOB, spec);
    return apply_job(queue, old, spec);
}

void change_status(struct job *job, const struct status *status, struct notes notes)
{
    struct job_spec spec = {.serial = job->place.serial,
                            .id = job_stored_id(job),
                            .schedule = job_schedule(job),
                            .status = *status,
                            .notes = notes};

    log_job(job_queue(job), RECORD_STATUS, &spec);
    apply_status(job, status, notes);
}

void change_remove(struct job *job)
{
    log_name(job, RECORD_REMOVE);
    apply_remove(job);
}

void change_replacement(struct job *job, struct job_spec *spec)
{
    log_job(job_queue(job), RECORD_REPLACEMENT, spec);
    apply_replacement(job, spec);
}

void change_takeover(struct job *job)
{
    log_name(job, RECORD_TAKEOVER);
    apply_takeover(job);
}

void change_settings(struct queue *queue, struct queue_settings *settings)
{
    log_settings(queue, settings);
    queue_set_settings(queue, settings);
}

void change_sweep(struct queue *queue, enum sweep_kind kind, unsigned states)
{
    struct sweep sweep = {kind, states, queue->core->now};

    log_record(queue->core, &(struct record){RECORD_SWEEP, queue->name, .sweep = &sweep});
    apply_sweep(queue, &sweep);
}

void change_relog_job(struct job *job)
{
    struct queue *queue = job_queue(job);
    struct job_spec spec = job_spec(job);

    log_job(queue, RECORD_JOB, &spec);
    job->record_batch = (uint32_t)queue->core->batch;
    if (job_replacement(job)) {
        spec = job_spec(job_replacement(job));
        log_job(queue, RECORD_REPLACEMENT, &spec);
    }
}

void change_relog_settings(struct queue *queue)
{
    log_settings(queue, &queue->settings);
    queue->record_batch = (uint32_t)queue->core->batch;
}
