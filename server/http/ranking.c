#include "http/ranking.h"

void ranking_init(struct ranking *ranking, size_t most)
{
    *ranking = (struct ranking){g_sequence_new(g_free), most};
}

void ranking_fini(struct ranking *ranking)
{
    g_sequence_free(ranking->ranks);
}

static int compare_ranks(const void *first, const void *second, void *unused)
{
    const struct rank *a = first;
    const struct rank *b = second;

    (void)unused;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->amount != b->amount)
        return a->amount > b->amount ? -1 : 1;
    return bytes_compare(a->name, b->name);
}

static GBytes *remove_rank(GSequenceIter *place)
{
    const struct rank *rank = g_sequence_get(place);
    GBytes *name = g_bytes_new(rank->name.data, rank->name.size);

    g_sequence_remove(place);
    return name;
}

static GSequenceIter *last_place(const struct ranking *ranking)
{
    return g_sequence_iter_prev(g_sequence_get_end_iter(ranking->ranks));
}

static size_t length_of(const struct ranking *ranking)
{
    return (size_t)g_sequence_get_length(ranking->ranks);
}

/* Most of many names end here, which spares them a copy and the search for a place. */
static bool has_place_for(const struct ranking *ranking, const struct rank *rank)
{
    return length_of(ranking) < ranking->most ||
           (ranking->most > 0 &&
            compare_ranks(rank, g_sequence_get(last_place(ranking)), NULL) < 0);
}

static GBytes *insert(struct ranking *ranking, struct rank rank)
{
    if (g_sequence_lookup(ranking->ranks, &rank, compare_ranks, NULL))
        return NULL;

    struct rank *copy = g_malloc(sizeof rank + rank.name.size);

    *copy = rank;
    copy->name.data = memcpy(copy + 1, rank.name.data, rank.name.size);
    g_sequence_insert_sorted(ranking->ranks, copy, compare_ranks, NULL);
    return length_of(ranking) > ranking->most ? remove_rank(last_place(ranking)) : NULL;
}

void ranking_offer(struct ranking *ranking, struct rank rank)
{
    if (has_place_for(ranking, &rank))
        g_bytes_unref(insert(ranking, rank));
}

GBytes *ranking_add(struct ranking *ranking, struct rank rank)
{
    return has_place_for(ranking, &rank) ? insert(ranking, rank)
                                         : g_bytes_new(rank.name.data, rank.name.size);
}

GBytes *ranking_take(struct ranking *ranking)
{
    if (g_sequence_is_empty(ranking->ranks))
        return NULL;
    return remove_rank(g_sequence_get_begin_iter(ranking->ranks));
}
