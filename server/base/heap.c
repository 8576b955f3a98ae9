#include "base/heap.h"

#include <glib.h>

enum {
    ARITY = 4,
    SMALL_CAPACITY = 4 /* not worth shrinking. A heap starts with 1, as many never hold more */
};

static bool comes_before(const struct heap_entry *a, const struct heap_entry *b)
{
    if (G_UNLIKELY(a->key == b->key))
        return a->node->serial < b->node->serial;
    return a->key < b->key;
}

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
        if (comes_before(&heap->entries[i], &heap->entries[best]))
            best = i;
    }
    return best;
}

/* Puts the entry where it belongs, starting from a hole at `index`. */
static void sift(struct heap *heap, size_t index, struct heap_entry entry)
{
    while (index > 0 && comes_before(&entry, &heap->entries[(index - 1) / ARITY])) {
        put(heap, index, heap->entries[(index - 1) / ARITY]);
        index = (index - 1) / ARITY;
    }
    for (size_t first; (first = index * ARITY + 1) < heap->count;) {
        size_t child = first_child(heap, first);

        if (!comes_before(&heap->entries[child], &entry))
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

static const struct heap_entry **frontier_of(const struct heap_walk *walk)
{
    return (const struct heap_entry **)walk->frontier->pdata;
}

static void frontier_add(struct heap_walk *walk, const struct heap_entry *entry)
{
    size_t index = walk->frontier->len;

    g_ptr_array_add(walk->frontier, NULL);
    for (; index > 0 && comes_before(entry, frontier_of(walk)[(index - 1) / 2]);
         index = (index - 1) / 2)
        frontier_of(walk)[index] = frontier_of(walk)[(index - 1) / 2];
    frontier_of(walk)[index] = entry;
}

static void frontier_remove_first(struct heap_walk *walk)
{
    const struct heap_entry *last =
        g_ptr_array_steal_index(walk->frontier, walk->frontier->len - 1);
    const struct heap_entry **entries = frontier_of(walk);
    size_t count = walk->frontier->len;
    size_t index = 0;

    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && comes_before(entries[child + 1], entries[child]);
        if (!comes_before(entries[child], last))
            break;
        entries[index] = entries[child];
    }
    if (count > 0)
        entries[index] = last;
}

void heap_walk_init(struct heap_walk *walk, const struct heap *heap)
{
    *walk = (struct heap_walk){heap, g_ptr_array_new()};
    if (heap->count)
        frontier_add(walk, heap->entries);
}

void heap_walk_fini(struct heap_walk *walk)
{
    g_ptr_array_unref(walk->frontier);
}

struct heap_node *heap_walk_node(const struct heap_walk *walk)
{
    return walk->frontier->len > 0 ? frontier_of(walk)[0]->node : NULL;
}

void heap_walk_step(struct heap_walk *walk)
{
    size_t first = (size_t)(frontier_of(walk)[0] - walk->heap->entries) * ARITY + 1;

    frontier_remove_first(walk);
    for (size_t i = first; i < first + ARITY && i < walk->heap->count; i++)
        frontier_add(walk, &walk->heap->entries[i]);
}
