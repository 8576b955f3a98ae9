#include "core/regions.h"

enum {
    SPARE_REGIONS = 8 /* that may be wasted whatever is live */
};

/* The first of a run counts for all of it. */
struct region {
    uint32_t used_bytes;
    uint32_t live_bytes;
};

void regions_init(struct regions *regions, uint32_t region_bytes)
{
    *regions = (struct regions){.region_bytes = region_bytes,
                                .all = g_array_new(false, true, sizeof(struct region)),
                                .open = -1};
    for (size_t i = 0; i < RUN_LENGTHS; i++)
        regions->free_runs[i] = g_array_new(false, false, sizeof(uint32_t));
}

void regions_fini(struct regions *regions)
{
    g_array_unref(regions->all);
    for (size_t i = 0; i < RUN_LENGTHS; i++)
        g_array_unref(regions->free_runs[i]);
}

static struct region *region_at(const struct regions *regions, uint64_t index)
{
    return &g_array_index(regions->all, struct region, index);
}

/* The binary logarithm of the length of the run that holds a payload of this size. */
static unsigned run_order(const struct regions *regions, uint32_t size)
{
    return size <= regions->region_bytes ? 0 : g_bit_storage((size - 1) / regions->region_bytes);
}

static uint32_t take_run(struct regions *regions, unsigned order)
{
    GArray *runs = regions->free_runs[order];
    uint32_t index =
        runs->len > 0 ? g_array_index(runs, uint32_t, runs->len - 1) : regions->all->len;

    if (runs->len > 0)
        g_array_set_size(runs, runs->len - 1);
    else
        g_array_set_size(regions->all, index + (1U << order));
    return index;
}

static uint64_t choose_region(struct regions *regions, uint32_t size)
{
    if (size > regions->region_bytes)
        return take_run(regions, run_order(regions, size));
    if (regions->open < 0 ||
        region_at(regions, (uint64_t)regions->open)->used_bytes + size > regions->region_bytes)
        regions->open = take_run(regions, 0);
    return (uint64_t)regions->open;
}

uint64_t regions_place(struct regions *regions, uint32_t size)
{
    uint64_t index = choose_region(regions, size);
    struct region *region = region_at(regions, index);
    uint64_t place = index * regions->region_bytes + region->used_bytes;

    region->used_bytes += size;
    region->live_bytes += size;
    regions->used_bytes += size;
    regions->live_bytes += size;
    return place;
}

void regions_release(struct regions *regions, uint64_t place, uint32_t size, GQueue *transfers)
{
    uint32_t index = (uint32_t)(place / regions->region_bytes);
    struct region *region = region_at(regions, index);
    unsigned order = run_order(regions, size);

    region->live_bytes -= size;
    regions->live_bytes -= size;
    if (region->live_bytes > 0)
        return;

    struct transfer *discard =
        transfer_new(TRANSFER_DISCARD, (uint64_t)index * regions->region_bytes, 0);

    discard->size = (size_t)regions->region_bytes << order;
    g_queue_push_tail_link(transfers, &discard->link);
    regions->used_bytes -= region->used_bytes;
    region->used_bytes = 0;
    g_array_append_val(regions->free_runs[order], index);
    if (regions->open == index)
        regions->open = -1;
}

bool regions_are_wasteful(const struct regions *regions)
{
    return regions->used_bytes >
           3 * regions->live_bytes + (int64_t)SPARE_REGIONS * regions->region_bytes;
}

bool regions_is_sparse(const struct regions *regions, uint64_t place)
{
    uint64_t index = place / regions->region_bytes;
    const struct region *region = region_at(regions, index);

    return (int64_t)index != regions->open && 2 * (uint64_t)region->live_bytes < region->used_bytes;
}
