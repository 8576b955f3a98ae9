#include "core/core.h"

#include "core/family.h"
#include "core/payloads.h"

/*
 * Serials go up by a random step in each life of a store, so that ids do not come again after a
 * restore or the loss of an unsynced tail.
 */
#define SERIAL_STEP ((uint64_t)1 << 42)

/* Leases come and go by the pipeline, and their table need not grow and shrink each time. */
#define RECEIPT_BUCKETS 1024

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

struct core *core_new(struct zones *zones, uint64_t seed, uint64_t hash_key)
{
    struct core *core = g_new(struct core, 1);

    *core = (struct core){.zones = zones,
                          .random = {seed},
                          .hash_key = hash_key,
                          .history_limit = INT64_MAX,
                          .queue_names = g_tree_new(compare_names)};
    table_init(&core->queues, queue_hash, hash_key);
    table_init(&core->profiles, profile_hash, hash_key);
    table_init(&core->receipts, receipt_hash, hash_key);
    core->receipts.kept_base = RECEIPT_BUCKETS;
    table_init(&core->families, family_hash, hash_key);
    return core;
}

static void free_families(struct core *core)
{
    g_autoptr(GPtrArray) families = family_list(core);

    for (size_t i = 0; i < families->len; i++)
        family_free(core, families->pdata[i]);
    table_fini(&core->families);
}

void core_free(struct core *core)
{
    g_assert(core->waiters == 0);
    free_families(core);
    for (GTreeNode *node; (node = g_tree_node_first(core->queue_names));)
        queue_free(g_tree_node_value(node));
    g_tree_destroy(core->queue_names);
    table_fini(&core->queues);
    table_fini(&core->profiles);
    table_fini(&core->receipts);
    heap_fini(&core->deadlines[ELAPSED]);
    heap_fini(&core->deadlines[WALL]);
    heap_fini(&core->servable);
    heap_fini(&core->timeouts);
    heap_fini(&core->looks);
    buffer_fini(&core->records);
    g_free(core);
}

uint64_t core_next_serial(struct core *core)
{
    if (!core->serial_is_fresh)
        core->last_serial += random_below(&core->random, SERIAL_STEP);
    core->serial_is_fresh = true;
    return ++core->last_serial;
}

int64_t core_needed_bytes(const struct core *core)
{
    return core->memory_bytes + payloads_counted_bytes(core->payloads) - core->idle_bytes;
}

int64_t core_job_count(const struct core *core)
{
    int64_t count = 0;

    for (enum job_state state = 0; state < JOB_STATES; state++)
        count += core->jobs[state];
    return count;
}
