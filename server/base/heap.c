#include "base/heap.h"

#include <glib.h>

enum {
    ARITY = 4,
    SMALL_CAPACITY = 4 /* not worth shrinking. A heap starts with 1, as many never hold more */
};

static void put(struct heap *heap, size_t index, struct heap_entry entry)
{
    heap->entries[index] = entry;
    entry.node->place = (uint32_t)index + 1;
}

static size_t first_child(const struct heap *heap, size_t first)
{
    size_t end = MIN(first + ARITY, heap->count);
    size_t best = first;

    for (size_t i = first + 1; i < end; i++) {
        if (heap_comes_before(&heap->entries[i], &heap->entries[best]))
            best = i;
    }
    return best;
}

/* Puts the entry where it belongs, starting from a hole at `index`. */
static void sift(struct heap *heap, size_t index, struct heap_entry entry)
{
    while (index > 0 && heap_comes_before(&entry, &heap->entries[(index - 1) / ARITY])) {
        put(heap, index, heap->entries[(index - 1) / ARITY]);
        index = (index - 1) / ARITY;
    }
    for (size_t first; (first = index * ARITY + 1) < heap->count;) {
        size_t child = first_child(heap, first);

        if (!heap_comes_before(&heap->entries[child], &entry))
            break;
        put(heap, index, heap->entries[child]);
        index = child;
    }
    put(heap, index, entry);
}

static void resize(struct heap *heap, uint32_t capacity)
{
    heap->entries = g_renew(struct heap_entry, heap->entries, capacity);
    heap->capacity = capacity;
}

void heap_fini(struct heap *heap)
{
    g_free(heap->entries);
    *heap = (struct heap){0};
}

void heap_set(struct heap *heap, struct heap_node *node, int64_t key)
{
    if (!node->place) {
        if (heap->count == heap->capacity)
            resize(heap, heap->capacity ? MAX(2 * heap->capacity, SMALL_CAPACITY) : 1);
        node->place = ++heap->count;
    }
    sift(heap, node->place - 1, (struct heap_entry){key, node});
}

void heap_add_tightly(struct heap *heap, struct heap_node *node, int64_t key)
{
    if (heap->count == heap->capacity)
        resize(heap, heap->count + MAX(heap->count / 4, CLAMP(heap->count, 1, SMALL_CAPACITY)));
    heap_set(heap, node, key);
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (!node->place)
        return;

    size_t index = node->place - 1;

    g_assert(index < heap->count && heap->entries[index].node == node);
    node->place = 0;
    if (index < --heap->count)
        sift(heap, index, heap->entries[heap->count]);
    if (heap->capacity > SMALL_CAPACITY && heap->count < heap->capacity / 4)
        resize(heap, heap->capacity / 2);
}

void heap_replace(struct heap *heap, struct heap_node *old, struct heap_node *node, int64_t key)
{
    size_t index = old->place - 1;

    g_assert(index < heap->count && heap->entries[index].node == old && !node->place);
    old->place = 0;
    sift(heap, index, (struct heap_entry){key, node});
}

/* An entry that a walk may visit next. */
struct heap_candidate {
    const struct heap_entry *entry;
    const struct heap *heap; /* NULL if its children are not to be visited */
};

static void frontier_add(struct heap_walk *walk, struct heap_candidate added)
{
    size_t index = walk->count++;

    if (index == walk->capacity) {
        walk->capacity = MAX(2 * walk->capacity, ARITY);
        walk->frontier = g_renew(struct heap_candidate, walk->frontier, walk->capacity);
    }
    for (; index > 0 && heap_comes_before(added.entry, walk->frontier[(index - 1) / 2].entry);
         index = (index - 1) / 2)
        walk->frontier[index] = walk->frontier[(index - 1) / 2];
    walk->frontier[index] = added;
}

static void frontier_remove_first(struct heap_walk *walk)
{
    struct heap_candidate *frontier = walk->frontier;
    size_t count = --walk->count;
    size_t index = 0;

    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count &&
                 heap_comes_before(frontier[child + 1].entry, frontier[child].entry);
        if (!heap_comes_before(frontier[child].entry, frontier[count].entry))
            break;
        frontier[index] = frontier[child];
    }
    frontier[index] = frontier[count];
}

void heap_walk_fini(struct heap_walk *walk)
{
    g_free(walk->frontier);
}

void heap_walk_add(struct heap_walk *walk, const struct heap *heap)
{
    if (heap->count)
        frontier_add(walk, (struct heap_candidate){heap->entries, heap});
}

void heap_walk_add_node(struct heap_walk *walk, const struct heap *heap,
                        const struct heap_node *node)
{
    frontier_add(walk, (struct heap_candidate){&heap->entries[node->place - 1], NULL});
}

struct heap_node *heap_walk_node(const struct heap_walk *walk)
{
    return walk->count > 0 ? walk->frontier[0].entry->node : NULL;
}

void heap_walk_step(struct heap_walk *walk)
{
    struct heap_candidate visited = walk->frontier[0];
    const struct heap *heap = visited.heap;

    frontier_remove_first(walk);
    if (!heap)
        return;

    size_t first = (size_t)(visited.entry - heap->entries) * ARITY + 1;

    for (size_t i = first; i < first + ARITY && i < heap->count; i++)
        frontier_add(walk, (struct heap_candidate){&heap->entries[i], heap});
}
