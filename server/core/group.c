#include "core/group.h"

#include <xxhash.h>

enum {
    GROUPS_OVERHEAD_BYTES = 256
};

static uint64_t hash_name(struct bytes name, uint64_t key)
{
    return XXH3_64bits_withSeed(name.data, name.size, key);
}

static uint64_t hash_group(const struct table_node *node, uint64_t key)
{
    return hash_name(group_name(CONTAINER_OF(node, struct group, link)), key);
}

struct groups *groups_new(struct core *core)
{
    struct groups *groups = g_new0(struct groups, 1);

    table_init(&groups->named, hash_group, core->hash_key);
    groups->unnamed.references = 1;
    core->memory_bytes += (int64_t)sizeof *groups + GROUPS_OVERHEAD_BYTES;
    return groups;
}

static void free_extra(struct group *group, struct core *core)
{
    struct group_extra *extra = g_steal_pointer(&group->extra);

    settings_keep(&extra->settings, &no_settings);
    rate_window_fini(&extra->deliveries);
    heap_fini(&extra->open);
    core->memory_bytes -= (int64_t)sizeof *extra;
    g_free(extra);
}

static void free_group(struct table_node *node, void *context)
{
    struct group *group = CONTAINER_OF(node, struct group, link);
    struct core *core = context;

    if (group->extra)
        free_extra(group, core);
    subheaps_free(group->subheaps, core);
    core->memory_bytes -= (int64_t)sizeof *group + group->name_bytes + GROUP_OVERHEAD_BYTES;
    g_free(group);
}

void groups_free(struct groups *groups, struct core *core)
{
    for (uint64_t cursor = 0; (cursor = table_scan(&groups->named, cursor, free_group, core));)
        continue;
    if (groups->unnamed.extra)
        free_extra(&groups->unnamed, core);
    for (enum job_state state = 0; state < JOB_STATES; state++) {
        heap_fini(&groups->heaps[state][0]);
        heap_fini(&groups->heaps[state][1]);
    }
    table_fini(&groups->named);
    heap_fini(&groups->turns);
    heap_fini(&groups->timers);
    core->memory_bytes -= (int64_t)sizeof *groups + GROUPS_OVERHEAD_BYTES;
    g_free(groups);
}

struct group *group_find(struct groups *groups, struct bytes name)
{
    if (!groups || name.size == 0)
        return groups ? &groups->unnamed : NULL;
    for (struct table_node *node = table_chain(&groups->named, hash_name(name, groups->named.key));
         node; node = node->next) {
        struct group *group = CONTAINER_OF(node, struct group, link);

        if (bytes_equal(group_name(group), name))
            return group;
    }
    return NULL;
}

struct group *group_acquire(struct groups *groups, struct core *core, struct bytes name)
{
    struct group *group = group_find(groups, name);

    if (!group) {
        group = g_malloc(sizeof *group + name.size);
        *group = (struct group){.name_bytes = (uint8_t)name.size};
        memcpy(group + 1, name.data, name.size);
        table_add(&groups->named, &group->link);
        core->memory_bytes += (int64_t)(sizeof *group + name.size + GROUP_OVERHEAD_BYTES);
    }
    group->references++;
    return group;
}

void group_release(struct groups *groups, struct core *core, struct group *group)
{
    if (--group->references > 0 || group->extra)
        return;
    heap_remove(&groups->turns, &group->turn);
    table_remove(&groups->named, &group->link);
    free_group(&group->link, core);
}

static void add_found(struct table_node *node, void *found)
{
    g_ptr_array_add(found, CONTAINER_OF(node, struct group, link));
}

uint64_t groups_scan(const struct groups *groups, uint64_t cursor, GPtrArray *found)
{
    return table_scan(&groups->named, cursor, add_found, found);
}

struct group_extra *group_extend(struct group *group, struct core *core)
{
    if (!group->extra) {
        group->extra = g_new(struct group_extra, 1);
        *group->extra = (struct group_extra){
            .group = group, .settings = &no_settings, .timer.serial = ++core->sequence};
        core->memory_bytes += (int64_t)sizeof *group->extra;
    }
    return group->extra;
}

void group_trim(struct groups *groups, struct core *core, struct group *group)
{
    struct group_extra *extra = group->extra;

    if (!extra || extra->settings != &no_settings || extra->deliveries.count > 0 ||
        extra->open.count > 0)
        return;
    heap_remove(&groups->timers, &extra->timer);
    free_extra(group, core);
}
