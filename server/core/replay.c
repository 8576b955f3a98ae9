#include "core/replay.h"

#include "core/apply.h"
#include "core/format1.h"
#include "core/job_walk.h"
#include "core/state_heaps.h"
#include "core/timers.h"

#define RECONNECT_US SECONDS(30)

/* Does up to `steps` of what the latest record has set going. Returns how many it took. */
static size_t carry_on(struct core *core, size_t steps)
{
    struct now now = core->now;
    size_t taken = 0;

    for (struct queue *queue; taken < steps && (queue = g_queue_peek_head(&core->sweeps));
         taken++) {
        core->now = queue->sweep->at;
        apply_sweep_step(queue);
    }
    core->now = now;
    for (; taken < steps && core->released.head; taken++)
        apply_release_step(core);
    return taken;
}

/*
 * Promotion is not logged, so which jobs were ready is worked out again from the sweep's time.
 * False if the steps run out first, and the record must be given again.
 */
static bool begin_sweep(struct queue *queue, const struct record *record, size_t *steps)
{
    struct now now = queue->core->now;

    queue->core->now = record->sweep->at;
    while (*steps > 0 && timers_promote_step(queue))
        --*steps;
    if (*steps > 0)
        apply_record(queue, record);
    queue->core->now = now;
    return *steps > 0;
}

static enum decoding decode(struct decoder *in, struct zones *zones, struct record *record,
                            struct record_space *space, struct failure *failure)
{
    if ((uint8_t)in->rest.data[0] >= FORMAT2_FIRST_HEAD)
        return format2_decode(in, zones, record, space, failure);
    return format1_decode(in, zones, record, space, failure) ? DECODED : DECODED_BAD;
}

/* `queue` is that of the record before, or NULL. Returns this one's. */
static struct queue *open_queue(struct core *core, struct queue *queue, const struct record *record)
{
    if (!queue || !bytes_equal(queue->name, record->queue))
        queue = queue_open(core, record->queue);
    queue->current_at = core->now.elapsed;
    return queue;
}

bool replay_is_midway(const struct core *core)
{
    return core->sweeps.head || core->released.head;
}

enum decoding replay_records(struct core *core, struct bytes *records, size_t *steps,
                             struct failure *failure)
{
    struct queue *queue = NULL;

    while (*steps > 0 && (records->size > 0 || replay_is_midway(core))) {
        if (replay_is_midway(core)) {
            *steps -= carry_on(core, *steps);
            continue;
        }

        struct decoder in = {*records, false};
        struct record record;
        struct record_space space;

        space.job.schedule = NULL;

        enum decoding decoding = decode(&in, core->zones, &record, &space, failure);

        if (decoding == DECODED)
            queue = open_queue(core, queue, &record);
        if (decoding == DECODED && record.type != RECORD_SWEEP)
            apply_record(queue, &record);
        else if (decoding == DECODED && !begin_sweep(queue, &record, steps))
            return DECODED;
        schedule_release(space.job.schedule);
        if (decoding > DECODED_SKIPPED)
            return decoding;
        *records = in.rest;
        --*steps;
    }
    return DECODED;
}

static void add_job(struct job *job, void *jobs)
{
    g_ptr_array_add(jobs, job);
}

static gboolean extend_leases(void *name, void *value, void *unused)
{
    const struct queue *queue = value;
    g_autoptr(GPtrArray) leased = g_ptr_array_new();

    (void)name;
    (void)unused;
    job_walk_each(queue, NO_BYTES, 1U << JOB_LEASED, add_job, leased);
    for (size_t i = 0; i < leased->len; i++) {
        struct job *job = leased->pdata[i];
        int64_t grace_us = MIN(job_lease(job)->lease.length_us, RECONNECT_US);

        state_heaps_set_lease_end(job, MAX(job->timer_us, queue->core->now.elapsed.us + grace_us));
    }
    return false;
}

/* A family whose parent never came lost it in a part of the log that has been trimmed. */
static void settle_families(struct core *core)
{
    g_autoptr(GPtrArray) families = family_list(core);

    for (size_t i = 0; i < families->len; i++) {
        struct family *family = families->pdata[i];

        if (family->parent)
            family_check(family);
        else if (!family->ended)
            family_end(core, family);
    }
    while (core->released.head)
        apply_release_step(core);
}

void replay_finish(struct core *core)
{
    settle_families(core);
    g_tree_foreach(core->queue_names, extend_leases, NULL);
}
