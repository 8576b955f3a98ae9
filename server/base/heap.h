/*
 * A 4-ary min-heap. Keys lie in the array, so that a comparison seldom leaves it, and each node
 * knows its index, so that any node can be removed in O(log n). All zeroes is an empty heap, and a
 * heap gives memory back as it empties.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Embedded in whatever the heap orders. Packed, as there is one in every job. */
struct __attribute__((packed, aligned(4))) heap_node {
    uint64_t serial; /* of two equal keys, the lower serial comes first */
    uint32_t place;  /* the index plus one; 0 while in no heap */
};

struct heap_entry {
    int64_t key;
    struct heap_node *node;
};

struct heap {
    struct heap_entry *entries;
    uint32_t count;
    uint32_t capacity;
};

static inline bool heap_comes_before(const struct heap_entry *a, const struct heap_entry *b)
{
    if (G_UNLIKELY(a->key == b->key))
        return a->node->serial < b->node->serial;
    return a->key < b->key;
}

void heap_fini(struct heap *heap);

/* Adds the node, or moves it if it is in this heap already. */
void heap_set(struct heap *heap, struct heap_node *node, int64_t key);

/* Adds the node. A full heap grows by a quarter and does not double, for where there are many. */
void heap_add_tightly(struct heap *heap, struct heap_node *node, int64_t key);

/* Does nothing if the node is in no heap. */
void heap_remove(struct heap *heap, struct heap_node *node);

/* Removes `old`, and adds the node starting from its place. */
void heap_replace(struct heap *heap, struct heap_node *old, struct heap_node *node, int64_t key);

/* The node must be in this heap. */
static inline int64_t heap_key(const struct heap *heap, const struct heap_node *node)
{
    return heap->entries[node->place - 1].key;
}

/* The node that is cheapest to remove, or NULL. */
static inline struct heap_node *heap_last(const struct heap *heap)
{
    return heap->count ? heap->entries[heap->count - 1].node : NULL;
}

static inline struct heap_node *heap_first(const struct heap *heap)
{
    return heap->count ? heap->entries[0].node : NULL;
}

/* INT64_MAX for an empty heap. */
static inline int64_t heap_first_key(const struct heap *heap)
{
    return heap->count ? heap->entries[0].key : INT64_MAX;
}

/*
 * Visits heaps in order, as if they were one, without changing them. The nth step costs O(log n).
 * All zeroes is a walk with nothing to visit.
 */
struct heap_walk {
    struct heap_candidate *frontier; /* a binary heap of the entries whose parents were visited */
    size_t count;
    size_t capacity;
};

void heap_walk_fini(struct heap_walk *walk);

/* These add a whole heap, or one of its nodes, to what is still to be visited. */
void heap_walk_add(struct heap_walk *walk, const struct heap *heap);
void heap_walk_add_node(struct heap_walk *walk, const struct heap *heap,
                        const struct heap_node *node);

/* The node that the walk has come to, or NULL at its end. */
struct heap_node *heap_walk_node(const struct heap_walk *walk);
void heap_walk_step(struct heap_walk *walk);
