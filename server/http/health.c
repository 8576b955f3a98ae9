#include "http/health.h"

#include "core/view.h"

#define LAGGING_US SECONDS(5)

struct entry {
    enum health health;
    int64_t severity;
    GBytes *name;
};

int64_t health_severity(const struct queue *queue, enum health health)
{
    bool paused = queue_setting(queue, QUEUE_PAUSED) != UNSET;

    if (health == HEALTH_LAGGING)
        return !paused && view_lag_us(queue) >= LAGGING_US ? view_lag_us(queue) : 0;
    if (health == HEALTH_DEAD)
        return queue_count(queue, JOB_DEAD);
    if (health == HEALTH_FAILING)
        return queue->failing.length;
    return health == HEALTH_PAUSED && paused ? 1 + queue_count(queue, JOB_READY) : 0;
}

enum health health_of(const struct queue *queue)
{
    enum health health = 0;

    while (health < HEALTH_WELL && health_severity(queue, health) == 0)
        health++;
    return health;
}

static void free_entry(void *entry)
{
    g_bytes_unref(((struct entry *)entry)->name);
    g_free(entry);
}

void ranking_init(struct ranking *ranking, size_t most)
{
    *ranking = (struct ranking){g_sequence_new(free_entry), most};
}

void ranking_fini(struct ranking *ranking)
{
    g_sequence_free(ranking->entries);
}

static int compare_entries(const void *first, const void *second, void *unused)
{
    const struct entry *a = first;
    const struct entry *b = second;

    (void)unused;
    if (a->health != b->health)
        return a->health < b->health ? -1 : 1;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    return g_bytes_compare(a->name, b->name);
}

static GBytes *remove_entry(GSequenceIter *place)
{
    GBytes *name = g_bytes_ref(((struct entry *)g_sequence_get(place))->name);

    g_sequence_remove(place);
    return name;
}

static GSequenceIter *last_place(const struct ranking *ranking)
{
    return g_sequence_iter_prev(g_sequence_get_end_iter(ranking->entries));
}

GBytes *ranking_add(struct ranking *ranking, const struct queue *queue, enum health health)
{
    struct entry entry = {health, health_severity(queue, health),
                          g_bytes_new(queue->name.data, queue->name.size)};
    bool is_full = (size_t)g_sequence_get_length(ranking->entries) == ranking->most;

    /* Most of many queues end here, which spares them the search for a place. */
    if (is_full && (ranking->most == 0 ||
                    compare_entries(&entry, g_sequence_get(last_place(ranking)), NULL) > 0))
        return entry.name;
    g_sequence_insert_sorted(ranking->entries, g_memdup2(&entry, sizeof entry), compare_entries,
                             NULL);
    return is_full ? remove_entry(last_place(ranking)) : NULL;
}

GBytes *ranking_take(struct ranking *ranking)
{
    if (g_sequence_is_empty(ranking->entries))
        return NULL;
    return remove_entry(g_sequence_get_begin_iter(ranking->entries));
}
