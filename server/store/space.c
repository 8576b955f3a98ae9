#include "store/space.h"

/* A batch's stamp, its frame, and a mark and a trim after it. */
enum {
    BATCH_OVERHEAD_BYTES = 256
};

struct large_batch {
    uint64_t number;
    size_t bytes;
};

void space_fini(struct space *space)
{
    g_queue_clear_full(&space->large_batches, g_free);
}

void space_note_batch(struct space *space, uint64_t number, size_t bytes)
{
    struct large_batch batch = {number, bytes};

    if (bytes <= space->log.segment_bytes)
        return;
    for (struct large_batch *last;
         (last = g_queue_peek_tail(&space->large_batches)) && last->bytes <= bytes;)
        g_free(g_queue_pop_tail(&space->large_batches));
    g_queue_push_tail(&space->large_batches, g_memdup2(&batch, sizeof batch));
}

void space_note_trim(struct space *space, uint64_t before)
{
    for (struct large_batch *first;
         (first = g_queue_peek_head(&space->large_batches)) && first->number < before;)
        g_free(g_queue_pop_head(&space->large_batches));
}

static int64_t reserve_bytes(const struct space *space, int64_t half_units)
{
    const GList *largest = space->large_batches.head;

    return space_unit_bytes(space) * half_units / 2 +
           (largest ? (int64_t)((const struct large_batch *)largest->data)->bytes : 0);
}

int64_t space_free_bytes(const struct space *space)
{
    size_t taken =
        space->in_flight_bytes + (space->in_flight_bytes ? 2U : 1U) * BATCH_OVERHEAD_BYTES;

    return (int64_t)space->log.room_bytes - (int64_t)taken;
}

int64_t space_wanted_bytes(const struct space *space)
{
    return reserve_bytes(space, 12);
}

int64_t space_growth_floor_bytes(const struct space *space)
{
    return reserve_bytes(space, 8);
}

int64_t space_work_floor_bytes(const struct space *space, bool compaction_can_gain)
{
    return reserve_bytes(space, compaction_can_gain ? 5 : 3);
}

bool space_is_short(const struct space *space)
{
    return space->log.full && space_free_bytes(space) < reserve_bytes(space, 10);
}
