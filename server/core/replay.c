#include "core/replay.h"

#include "core/apply.h"
#include "core/format1.h"
#include "core/state_heaps.h"
#include "core/timers.h"

#define RECONNECT_US SECONDS(30)

/* Promotion is not logged, so which jobs were ready is worked out again from the sweep's time. */
static void replay_sweep(struct queue *queue, const struct record *record)
{
    struct now now = queue->core->now;

    queue->core->now = record->sweep->at;
    timers_promote(queue);
    apply_record(queue, record);
    while (queue->sweep)
        apply_sweep_step(queue);
    queue->core->now = now;
}

static enum decoding decode(struct decoder *in, struct zones *zones, struct record *record,
                            struct record_space *space, struct failure *failure)
{
    if ((uint8_t)in->rest.data[0] >= FORMAT2_FIRST_HEAD)
        return format2_decode(in, zones, record, space, failure);
    return format1_decode(in, zones, record, space, failure) ? DECODED : DECODED_BAD;
}

/* `queue` is that of the record before, or NULL. Returns this one's. */
static struct queue *replay_record(struct core *core, struct queue *queue,
                                   const struct record *record)
{
    if (!queue || !bytes_equal(queue->name, record->queue))
        queue = queue_open(core, record->queue);
    queue->current_at = core->now.elapsed;
    if (record->type == RECORD_SWEEP)
        replay_sweep(queue, record);
    else
        apply_record(queue, record);
    while (core->released.head)
        apply_release_step(core);
    return queue;
}

enum decoding replay_records(struct core *core, struct bytes records, struct failure *failure)
{
    struct decoder in = {records, false};
    struct queue *queue = NULL;

    while (in.rest.size > 0) {
        struct record record;
        struct record_space space;

        space.job.schedule = NULL;

        enum decoding decoding = decode(&in, core->zones, &record, &space, failure);

        if (decoding == DECODED)
            queue = replay_record(core, queue, &record);
        schedule_release(space.job.schedule);
        if (decoding > DECODED_SKIPPED)
            return decoding;
    }
    return DECODED;
}

static void extend_leases_in(const struct heap *leased, struct elapsed now)
{
    size_t count = leased->count;
    g_autofree struct heap_entry *entries = g_memdup2(leased->entries, count * sizeof *entries);

    for (size_t i = 0; i < count; i++) {
        struct job *job = job_of(entries[i].node);
        int64_t grace_us = MIN(job_lease(job)->lease.length_us, RECONNECT_US);

        state_heaps_set_lease_end(job, MAX(job->timer_us, now.us + grace_us));
    }
}

static gboolean extend_leases(void *name, void *value, void *unused)
{
    const struct queue *queue = value;

    (void)name;
    (void)unused;
    for (size_t part = 0; part < queue_parts(queue); part++)
        extend_leases_in(queue_heap(queue, JOB_LEASED, part), queue->core->now.elapsed);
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
