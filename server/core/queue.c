#include "core/queue.h"

#include "core/job_walk.h"
#include "core/payloads.h"

#include <xxhash.h>

enum {
    /* Its tree node, its index, and the first few entries of its heaps. */
    QUEUE_OVERHEAD_BYTES = 240,
    SETTINGS_RECORD_BYTES = 12 + 11 * QUEUE_SETTINGS,
    CACHE_LINE_BYTES = 64,
    FEW_QUEUES = 16 /* stay in the cache */
};

static uint64_t hash_name(struct bytes name, uint64_t key)
{
    return XXH3_64bits_withSeed(name.data, name.size, key);
}

uint64_t queue_hash(const struct table_node *node, uint64_t key)
{
    return hash_name(CONTAINER_OF(node, struct queue, link)->name, key);
}

/* A command touches most of a queue, and among many it is better to miss all its lines at once. */
static void prefetch_whole(const struct queue *queue)
{
    __builtin_prefetch(queue + 1); /* its name */
    for (size_t at = CACHE_LINE_BYTES; at < sizeof *queue; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)queue + at);
}

struct queue *queue_find(const struct core *core, struct bytes name)
{
    for (struct table_node *node = table_chain(&core->queues, hash_name(name, core->hash_key));
         node; node = node->next) {
        struct queue *queue = CONTAINER_OF(node, struct queue, link);

        if (core->queues.count > FEW_QUEUES)
            prefetch_whole(queue);
        if (bytes_equal(queue->name, name))
            return queue;
    }
    return NULL;
}

int64_t queue_memory_bytes(struct bytes name)
{
    return (int64_t)(sizeof(struct queue) + name.size + QUEUE_OVERHEAD_BYTES);
}

struct queue *queue_open(struct core *core, struct bytes name)
{
    struct queue *queue = queue_find(core, name);

    if (queue)
        return queue;
    queue = g_malloc(sizeof *queue + name.size);
    *queue = (struct queue){.core = core,
                            .name = {memcpy(queue + 1, name.data, name.size), name.size},
                            .settings = &no_settings,
                            .plain = {.queue = queue, .options = NO_OPTIONS},
                            .rescans = {{.latest_us = INT64_MIN}, {.latest_us = INT64_MIN}},
                            .deadline_us = {NEVER_US, NEVER_US},
                            .current_at = core->now.elapsed};
    table_init(&queue->jobs, job_hash, core->hash_key);
    table_add(&core->queues, &queue->link);
    g_tree_insert(core->queue_names, &queue->name, queue);
    core->memory_bytes += queue_memory_bytes(queue->name);
    queue_review(queue);
    return queue;
}

static void leave_idle_list(struct queue *queue)
{
    if (!queue->idle_link.data)
        return;
    g_queue_unlink(&queue->core->idle, &queue->idle_link);
    queue->core->idle_bytes -= queue_memory_bytes(queue->name);
    queue->idle_link.data = NULL;
}

struct queue *queue_at_or_after(const struct core *core, struct bytes name)
{
    GTreeNode *node = g_tree_lower_bound(core->queue_names, &name);

    return node ? g_tree_node_value(node) : NULL;
}

static void free_payloads(struct queue *queue)
{
    heap_remove(&queue->core->looks, &queue->payloads->look_node);
    if (queue_is_fetching(queue))
        g_queue_unlink(&queue->core->fetching, &queue->payloads->fetching_link);
    g_free(queue->payloads);
}

static void free_job(struct job *job, void *unused)
{
    (void)unused;
    job_free(job);
}

void queue_free(struct queue *queue)
{
    struct core *core = queue->core;

    job_walk_each(queue, NO_BYTES, ALL_STATES, free_job, NULL);
    for (enum job_state state = 0; state < JOB_STATES; state++) {
        heap_fini(&queue->heaps[state][0]);
        heap_fini(&queue->heaps[state][1]);
    }
    for (enum clock clock = 0; clock < CLOCKS; clock++) {
        heap_fini(&queue->alarms[clock]);
        heap_remove(&core->deadlines[clock], &queue->deadline_nodes[clock]);
    }
    if (queue->groups)
        groups_free(queue->groups, core);
    if (queue->payloads)
        free_payloads(queue);
    settings_keep(&queue->settings, &no_settings);
    g_free(queue->sweep);
    if (queue->behind_link.data)
        g_queue_unlink(&core->behind, &queue->behind_link);
    leave_idle_list(queue);
    heap_remove(&core->servable, &queue->servable_node);
    core->kept_queues -= queue->kept;
    core->memory_bytes -= queue_memory_bytes(queue->name);
    g_tree_remove(core->queue_names, &queue->name);
    table_remove(&core->queues, &queue->link);
    table_fini(&queue->jobs);
    g_clear_pointer(&queue->periodic_jobs, g_tree_destroy);
    rate_window_fini(&queue->deliveries);
    g_free(queue);
}

bool queue_holds_a_place(const struct queue *queue)
{
    return queue && queue->kept && !queue->idle_link.data;
}

int64_t queue_places_left(const struct core *core, int64_t max_queues)
{
    int64_t idle = core->idle.length;

    /* Those that are not kept come first in the list, and are gone within a turn. */
    for (GList *link = core->idle.head; link && !((struct queue *)link->data)->kept;
         link = link->next)
        idle--;
    return max_queues - (int64_t)core->kept_queues + idle;
}

void queue_make_place(struct core *core, int64_t max_queues)
{
    while ((int64_t)core->kept_queues >= max_queues && core->idle.head)
        queue_free(core->idle.head->data);
}

int64_t queue_forget_at_us(const struct core *core)
{
    if (!core->idle.head)
        return NEVER_US;
    if (core->memory_limit > 0 &&
        core->memory_bytes + payloads_counted_bytes(core->payloads) > core->memory_limit)
        return core->now.elapsed.us - 1;
    return ((struct queue *)core->idle.head->data)->forget_at.us;
}

void queue_set_kept(struct queue *queue, bool kept)
{
    queue->core->kept_queues += (size_t)(kept - queue->kept);
    queue->kept = kept;
    queue_review(queue);
}

void queue_review(struct queue *queue)
{
    struct core *core = queue->core;

    leave_idle_list(queue);
    if (queue->jobs.count > 0 || queue_is_configured(queue) || queue->waiters.length > 0 ||
        queue->sweep)
        return;
    queue->idle_link.data = queue;
    core->idle_bytes += queue_memory_bytes(queue->name);
    queue->forget_at.us = core->now.elapsed.us + (queue->kept ? QUEUE_IDLE_US : 0);
    if (queue->kept)
        g_queue_push_tail_link(&core->idle, &queue->idle_link);
    else
        g_queue_push_head_link(&core->idle, &queue->idle_link);
}

/* Returns 1 if there are settings now where there were none, -1 for the reverse, and else 0. */
static int keep_settings(struct queue *queue, const struct queue_settings **kept,
                         const struct queue_settings *settings, size_t name_bytes)
{
    int change = -(*kept != &no_settings);
    int64_t more_text =
        (int64_t)settings->backoff_steps.size - (int64_t)(*kept)->backoff_steps.size;

    settings_keep(kept, settings);
    change += *kept != &no_settings;
    queue->core->live_bytes +=
        change * (int64_t)(SETTINGS_RECORD_BYTES + queue->name.size + name_bytes) + more_text;
    queue->core->memory_bytes += change * (int64_t)sizeof *settings + more_text;
    return change;
}

void queue_set_settings(struct queue *queue, const struct queue_settings *settings)
{
    keep_settings(queue, &queue->settings, settings, 0);
    queue->record_batch = (uint32_t)queue->core->batch;
    if (queue_setting(queue, QUEUE_RATE) == UNSET)
        rate_window_fini(&queue->deliveries);
    queue_set_kept(queue, queue->kept || queue->settings != &no_settings);
    queue_expect(queue, instant_of(queue->core->now.elapsed));
}

void queue_set_group_settings(struct queue *queue, struct group *group,
                              const struct queue_settings *settings)
{
    struct group_extra *extra = group_extend(group, queue->core);

    queue->groups->configured +=
        (uint32_t)keep_settings(queue, &extra->settings, settings, group->name_bytes);
    extra->record_batch = (uint32_t)queue->core->batch;
    queue_set_kept(queue, queue->kept || extra->settings != &no_settings);
}

const struct queue_settings *queue_settings_of(const struct queue *queue, struct bytes group)
{
    return queue && group.data ? group_settings(group_find(queue->groups, group))
                               : queue_settings(queue);
}

int64_t queue_count_of(const struct queue *queue, struct bytes group, unsigned states)
{
    bool is_all = !queue || !group.data || (group.size == 0 && !queue->groups);
    const struct group *found = is_all ? NULL : group_find(queue->groups, group);
    int64_t count = 0;

    for (enum job_state state = 0; state < JOB_STATES && (is_all || found); state++) {
        if (states >> state & 1)
            count += is_all ? queue_count(queue, state) : queue_group_count(queue, found, state);
    }
    return count;
}

int64_t queue_length_of(const struct queue *queue, struct bytes group)
{
    return queue_count_of(queue, group, 1U << JOB_DELAYED | 1U << JOB_READY);
}

struct job *queue_find_job(const struct queue *queue, struct bytes id)
{
    if (!queue)
        return NULL;

    uint64_t serial = token_read_id(id);

    for (struct table_node *node = table_chain(&queue->jobs, job_hash_id(id, queue->jobs.key));
         node; node = node->next) {
        struct job *job = CONTAINER_OF(node, struct job, link);

        if (job->id_bytes ? bytes_equal(job_stored_id(job), id) : job->place.serial == serial)
            return job;
    }
    return NULL;
}

struct job *queue_find_by_serial(const struct queue *queue, uint64_t serial)
{
    struct token token;

    /* Recovery asks this of each job that it adds, and the chain is seldom in the cache. */
    if (serial > queue->highest_serial && queue->serial_like_ids == 0)
        return NULL;
    return queue_find_job(queue, token_for_id(serial, &token));
}

void queue_set_deadline(struct queue *queue, enum clock clock, int64_t deadline_us)
{
    struct heap *deadlines = &queue->core->deadlines[clock];

    queue->deadline_us[clock] = deadline_us;
    if (deadline_us == NEVER_US)
        heap_remove(deadlines, &queue->deadline_nodes[clock]);
    else
        heap_set(deadlines, &queue->deadline_nodes[clock], deadline_us);
}

void queue_expect(struct queue *queue, struct instant instant)
{
    if (instant.us < queue->deadline_us[instant.clock] && !queue->behind_link.data)
        queue_set_deadline(queue, instant.clock, instant.us);
}

void queue_add_total(struct queue *queue, enum total total, int64_t amount)
{
    queue->totals[total] += amount;
    queue->core->totals[total] += amount;
}
