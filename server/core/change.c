#include "core/change.h"

#include "core/apply.h"
#include "core/format1.h"
#include "core/format2.h"

static void log_record(struct core *core, const struct record *record)
{
    (core->format >= 2 ? format2_encode : format1_encode)(&core->records, record);
}

static void log_job(struct queue *queue, enum record_type type, struct job_spec *spec)
{
    log_record(queue->core, &(struct record){type, queue->name, .job = spec});
}

/* Only a full record reads all of a spec, which is too large to be cleared for the others. */
static void name_job(struct job_spec *spec, const struct job *job)
{
    spec->serial = job->place.serial;
    spec->id = job_stored_id(job);
}

static void log_name(const struct job *job, enum record_type type)
{
    struct job_spec spec;

    name_job(&spec, job);
    log_job(job_queue(job), type, &spec);
}

static void log_settings(struct queue *queue, const struct queue_settings *settings)
{
    log_record(queue->core, &(struct record){RECORD_QUEUE, queue->name, .settings = settings});
}

static void log_group(struct queue *queue, struct bytes name, const struct queue_settings *settings)
{
    log_record(queue->core,
               &(struct record){RECORD_GROUP, queue->name, .settings = settings, .group = name});
}

static void log_family(const struct job *parent, const struct family_tally *tally)
{
    struct job_spec spec;

    name_job(&spec, parent);
    log_record(job_queue(parent)->core, &(struct record){RECORD_FAMILY, job_queue(parent)->name,
                                                         .job = &spec, .family = tally});
}

void change_family(struct job *parent, const struct family_tally *tally)
{
    log_family(parent, tally);
    apply_family(parent, tally);
}

void change_cancel_children(struct job *job)
{
    const struct family *family = job_family(job);

    if (family_size(family) == 0 || family->tally.cancelled)
        return;

    struct family_tally tally = family->tally;

    tally.cancelled = true;
    change_family(job, &tally);
}

/* For a job that is about to lose its children, which a cancel from above could then not reach. */
static void pass_on_cancel(struct job *job)
{
    if (job_family(job) && job_is_cancelled(job))
        change_cancel_children(job);
}

static void add_pending(const struct family *family, int change)
{
    if (!family || !family->parent || change == 0)
        return;

    struct family_tally tally = family->tally;

    tally.pending = MAX(tally.pending + change, 0);
    change_family(family->parent, &tally);
}

/* Whether the job, which may be NULL, counts among its family's pending children. */
static bool is_pending(const struct job *job)
{
    return job && job_siblings(job) && !job_kinship(job)->optional && job->state != JOB_DONE;
}

void change_skip(struct job *child)
{
    add_pending(job_siblings(child), -is_pending(child));
    log_name(child, RECORD_SKIP);
    apply_skip(child);
}

struct job *change_job(struct queue *queue, struct job *old, struct job_spec *spec)
{
    if (spec->parentage.family)
        add_pending(family_find(queue->core, spec->parentage.family),
                    (!spec->parentage.optional && spec->status.state != JOB_DONE) -
                        is_pending(old));
    log_job(queue, RECORD_JOB, spec);
    return apply_job(queue, old, spec);
}

void change_status(struct job *job, const struct status *status, struct notes notes)
{
    struct job_spec spec;

    name_job(&spec, job);
    spec.schedule = job_schedule(job);
    spec.status = *status;
    spec.notes = notes;
    if (status->state == JOB_DONE && is_pending(job))
        add_pending(job_siblings(job), -1);
    if (status->state > JOB_DEAD)
        pass_on_cancel(job);
    log_job(job_queue(job), RECORD_STATUS, &spec);
    apply_status(job, status, notes);
}

void change_remove(struct job *job)
{
    pass_on_cancel(job);
    log_name(job, RECORD_REMOVE);
    apply_remove(job);
}

static void log_history(const struct job *job, const struct history_change *change)
{
    struct job_spec spec;

    name_job(&spec, job);
    log_record(job_queue(job)->core, &(struct record){RECORD_HISTORY, job_queue(job)->name,
                                                      .job = &spec, .history = change});
}

void change_history(struct job *job, const struct history_change *change)
{
    log_history(job, change);
    apply_history(job, change);
}

void change_replacement(struct job *job, struct job_spec *spec)
{
    log_job(job_queue(job), RECORD_REPLACEMENT, spec);
    apply_replacement(job, spec);
}

void change_takeover(struct job *job)
{
    add_pending(job_siblings(job), is_pending(job_replacement(job)) - is_pending(job));
    log_name(job, RECORD_TAKEOVER);
    apply_takeover(job);
}

void change_settings(struct queue *queue, const struct queue_settings *settings)
{
    log_settings(queue, settings);
    apply_settings(queue, settings);
}

void change_group(struct queue *queue, struct bytes name, const struct queue_settings *settings)
{
    log_group(queue, name, settings);
    apply_group(queue, name, settings);
}

void change_sweep(struct queue *queue, enum sweep_kind kind, unsigned states, struct bytes group)
{
    struct sweep sweep = {kind, states, queue->core->now, .group = group};

    log_record(queue->core, &(struct record){RECORD_SWEEP, queue->name, .sweep = &sweep});
    apply_sweep(queue, &sweep);
}

void change_relog_job(struct job *job)
{
    struct queue *queue = job_queue(job);
    struct job_spec spec = job_spec(job);

    log_job(queue, RECORD_JOB, &spec);
    job->record_batch = (uint32_t)queue->core->batch;
    if (job_history(job))
        log_history(job, &(struct history_change){
                             .entries = {job_history(job)->entries, job_history(job)->size}});
    if (job_family(job))
        log_family(job, &job_family(job)->tally);
    if (job_replacement(job)) {
        spec = job_spec(job_replacement(job));
        log_job(queue, RECORD_REPLACEMENT, &spec);
    }
}

void change_relog_settings(struct queue *queue)
{
    log_settings(queue, queue->settings);
    queue->record_batch = (uint32_t)queue->core->batch;
}

void change_relog_group(struct queue *queue, struct group *group)
{
    log_group(queue, group_name(group), group->extra->settings);
    group->extra->record_batch = (uint32_t)queue->core->batch;
}
