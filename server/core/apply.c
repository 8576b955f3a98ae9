#include "core/apply.h"

#include "core/job_walk.h"
#include "core/periodic_index.h"
#include "core/state_heaps.h"
#include "core/turns.h"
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

/* For a job that has been uninstalled. */
static void discard(struct queue *queue, struct job *job)
{
    if (queue->groups)
        turns_review(queue, queue_group_of(queue, job));
    job_free(job);
}

static struct job *make_job(struct queue *queue, const struct job_spec *spec)
{
    if (spec->group.size > 0)
        turns_begin(queue);
    return job_new(queue, spec);
}

static void end_family_if_over(struct job *job)
{
    if (job->state > JOB_DEAD && job_family(job))
        family_end(job_queue(job)->core, job_family(job));
}

/* Replay finds a history and a family only by way of the old job's record. */
static void hand_on(struct job *old, struct job *job)
{
    if (job_history(old) || job_family(old))
        job->record_batch = old->record_batch;
    if (job_history(old))
        job_add_extra(job)->history = g_steal_pointer(&old->extra->history);
    if (job_family(old)) {
        job_add_more(job)->family = g_steal_pointer(&job_more(old)->family);
        job_family(job)->parent = job;
        end_family_if_over(job);
    }
}

/* Puts a new job in an old one's place, and hands on what its record does not hold. */
static void succeed(struct queue *queue, struct job *old, struct job *job)
{
    uninstall(queue, old);
    waiters_move_watchers(old, job);
    if (old->state == JOB_LEASED && job->state == JOB_LEASED) {
        job_lease(job)->worker = g_steal_pointer(&job_lease(old)->worker);
        job_lease(job)->batch = job_lease(old)->batch;
    }
    family_replace_child(old, job);
    hand_on(old, job);
    install(queue, job);
    discard(queue, old);
    waiters_tell_if_ended(job);
}

struct job *apply_job(struct queue *queue, struct job *old, const struct job_spec *spec)
{
    struct job *job = make_job(queue, spec);

    if (job->has_kinship) {
        job_kinship(job)->family = family_open(queue->core, spec->parentage.family);
        if (spec->parentage.cancelled && !job_siblings(job)->ended)
            job_siblings(job)->tally.cancelled = true;
    }
    if (old) {
        succeed(queue, old, job);
        return job;
    }
    if (job->has_kinship)
        family_replace_child(NULL, job);
    install(queue, job);
    return job;
}

/* Its record stays where it is. */
static void remake(struct job *old, const struct job_spec *spec)
{
    if (spec->group.size > 0)
        turns_begin(job_queue(old));

    struct job *job = job_new_from(old, spec);

    if (job->has_kinship)
        job_kinship(job)->family = job_siblings(old);
    job->record_batch = old->record_batch;
    succeed(job_queue(old), old, job);
}

void apply_remake(struct job *job)
{
    struct job_spec spec = job_spec(job);

    remake(job, &spec);
}

/* The group is part of a job's allocation. */
static void move_to_group(struct job *job)
{
    struct job_spec spec = job_spec(job);

    spec.group = spec.notes.moves_to;
    spec.notes.moves_to = NO_BYTES;
    remake(job, &spec);
}

void apply_status(struct job *job, const struct status *status, struct notes notes)
{
    state_heaps_remove(job);
    job_set_status(job, status, notes);
    end_family_if_over(job);
    state_heaps_add(job);
    waiters_tell_if_ended(job);
    if (!job_is_open(job) && job_notes(job).moves_to.data)
        move_to_group(job);
}

void apply_remove(struct job *job)
{
    struct queue *queue = job_queue(job);

    waiters_tell_removed(job);
    uninstall(queue, job);
    if (job_family(job))
        family_end(queue->core, job_family(job));
    if (job->has_kinship)
        family_remove_child(job);
    discard(queue, job);
    turns_end_if_unused(queue);
    if (queue->jobs.count == 0)
        queue_review(queue);
}

void apply_history(struct job *job, const struct history_change *change)
{
    struct core *core = job_queue(job)->core;

    state_heaps_account(job, -1);
    core->history_bytes -= history_memory_bytes(job_history(job));
    job_add_extra(job);
    job->extra->history = history_apply(job->extra->history, change);
    core->history_bytes += history_memory_bytes(job_history(job));
    state_heaps_account(job, 1);
}

/* Only a damaged log can say otherwise. */
static bool may_adopt(const struct job *parent, const struct family *family)
{
    return !job_family(parent) && parent->state <= JOB_DEAD &&
           (!family || (!family->parent && !family->ended));
}

static void adopt(struct job *parent, struct family *family)
{
    /* Until now, one that waits for children has counted as failing. */
    bool awaits = job_awaits_children(parent);

    if (awaits)
        state_heaps_remove(parent);
    else
        state_heaps_account(parent, -1);
    job_add_more(parent)->family = family;
    family->parent = parent;
    if (awaits)
        state_heaps_add(parent);
    else
        state_heaps_account(parent, 1);
}

void apply_family(struct job *parent, const struct family_tally *tally)
{
    struct core *core = job_queue(parent)->core;

    if (may_adopt(parent, job_family(parent) ? NULL : family_find(core, tally->number)))
        adopt(parent, family_open(core, tally->number));
    if (job_family(parent) && job_family(parent)->tally.number == tally->number)
        job_family(parent)->tally = *tally;
}

/* The parent's full record may have been trimmed while those of its children have not. */
static void cancel_unknown_family(struct core *core, const struct family_tally *tally)
{
    struct family *family = family_find(core, tally->number);

    if (family && !family->parent && !family->ended)
        family->tally.cancelled |= tally->cancelled;
}

void apply_skip(struct job *child)
{
    if (!child->has_kinship)
        return;
    state_heaps_remove(child);
    job_kinship(child)->optional = true;
    state_heaps_add(child);
}

void apply_release_step(struct core *core)
{
    const struct family *family = core->released.head->data;
    struct job *child = family_child(family, family->children->len - 1);

    if (state_has_ended(child->state)) {
        state_heaps_remove(child);
        family_remove_child(child);
        state_heaps_add(child);
    } else {
        state_heaps_account(child, -1);
        family_remove_child(child);
        state_heaps_account(child, 1);
    }
}

void apply_replacement(struct job *job, const struct job_spec *spec)
{
    struct job *replacement = make_job(job_queue(job), spec);

    if (replacement->has_kinship)
        job_kinship(replacement)->family = job_siblings(job);
    state_heaps_remove(job);
    g_clear_pointer(&job_add_more(job)->replacement, job_free);
    job_more(job)->replacement = replacement;
    state_heaps_add(job);
}

void apply_takeover(struct job *job)
{
    if (!job_replacement(job))
        return;
    state_heaps_remove(job);

    struct job *successor = g_steal_pointer(&job_more(job)->replacement);
    struct status old = job_status(job);
    struct status status = job_status(successor);

    state_heaps_add(job);
    status_inherit(&status, &old);
    job_set_status(successor, &status, NO_NOTES);

    /* Replay keeps a replacement only if it has the record of the job that is replaced. */
    successor->record_batch = job->record_batch;
    succeed(job_queue(job), job, successor);
}

static bool differ(const struct queue_settings *a, const struct queue_settings *b,
                   enum queue_setting setting)
{
    return a->values[setting] != b->values[setting];
}

void apply_settings(struct queue *queue, const struct queue_settings *settings)
{
    struct queue_settings old = *queue->settings;

    queue_set_settings(queue, settings);
    if (differ(&old, settings, QUEUE_ORDERED))
        turns_request_review(queue, REVIEW_JOBS);
    if (differ(&old, settings, QUEUE_GROUPCONCURRENCY) || differ(&old, settings, QUEUE_GROUPRATE))
        turns_request_review(queue, REVIEW_GROUPS);
}

void apply_group(struct queue *queue, struct bytes name, const struct queue_settings *settings)
{
    struct group *group = group_acquire(turns_begin(queue), queue->core, name);

    queue_set_group_settings(queue, group, settings);
    turns_review(queue, group);
    group_release(queue->groups, queue->core, group);
}

void apply_sweep(struct queue *queue, const struct sweep *sweep)
{
    queue->sweep = g_malloc(sizeof *sweep + sweep->group.size);
    *queue->sweep = *sweep;
    if (sweep->group.data)
        queue->sweep->group.data = memcpy(queue->sweep + 1, sweep->group.data, sweep->group.size);
    queue->sweep->link = (GList){.data = queue};
    g_queue_push_tail_link(&queue->core->sweeps, &queue->sweep->link);
    if (sweep->kind == SWEEP_DELETE) {
        apply_settings(queue, &no_settings);
        queue_set_kept(queue, false);
        memset(queue->totals, 0, sizeof queue->totals);
    }
    queue_review(queue);
    queue_expect(queue, instant_of(queue->core->now.elapsed));
}

/* Takes the settings and the recent deliveries from a few groups. False if none has any. */
static bool sweep_groups(struct queue *queue)
{
    if (!queue->groups || (queue->groups->configured == 0 && queue->groups->named.count == 0))
        return false;

    g_autoptr(GPtrArray) found = g_ptr_array_new();

    g_ptr_array_add(found, &queue->groups->unnamed);
    queue->sweep->cursor = groups_scan(queue->groups, queue->sweep->cursor, found);
    for (size_t i = 0; i < found->len; i++)
        apply_group(queue, group_name(found->pdata[i]), &no_settings);
    return true;
}

static void sweep_job(const struct sweep *sweep, struct job *job)
{
    if (sweep->kind != SWEEP_RETRY) {
        apply_remove(job);
        return;
    }

    struct status status = job_status(job);

    status_retry(&status, instant_of(sweep->at.elapsed));
    apply_status(job, &status, NO_NOTES);
}

void apply_sweep_step(struct queue *queue)
{
    struct job *job = job_walk_last(queue, queue->sweep->group, queue->sweep->states);

    if (job) {
        sweep_job(queue->sweep, job);
    } else if (queue->sweep->kind != SWEEP_DELETE || !sweep_groups(queue)) {
        g_queue_unlink(&queue->core->sweeps, &queue->sweep->link);
        g_clear_pointer(&queue->sweep, g_free);
        queue_review(queue);
    }
}

static void apply_to_job(struct queue *queue, const struct record *record)
{
    enum record_type type = record->type;
    const struct job_spec *spec = record->job;
    struct job *job =
        spec->id.size ? queue_find_job(queue, spec->id) : queue_find_by_serial(queue, spec->serial);

    if (type == RECORD_JOB)
        apply_job(queue, job, spec);
    else if (job && type == RECORD_REPLACEMENT)
        apply_replacement(job, spec);
    else if (!job && type == RECORD_FAMILY)
        cancel_unknown_family(queue->core, record->family);
    else if (!job || job->place.serial != spec->serial)
        return;
    else if (type == RECORD_STATUS)
        apply_status(job, &spec->status, spec->notes);
    else if (type == RECORD_REMOVE)
        apply_remove(job);
    else if (type == RECORD_HISTORY)
        apply_history(job, record->history);
    else if (type == RECORD_FAMILY)
        apply_family(job, record->family);
    else if (type == RECORD_SKIP)
        apply_skip(job);
    else
        apply_takeover(job);
}

void apply_record(struct queue *queue, const struct record *record)
{
    if (record->type == RECORD_QUEUE)
        apply_settings(queue, record->settings);
    else if (record->type == RECORD_GROUP)
        apply_group(queue, record->group, record->settings);
    else if (record->type == RECORD_SWEEP)
        apply_sweep(queue, record->sweep);
    else
        apply_to_job(queue, record);
}
