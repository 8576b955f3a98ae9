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

void heap_fini(struct heap *heap);

/* Adds the node, or moves it if it is in this heap already. */
void heap_set(struct heap *heap, struct heap_node *node, int64_t key);

/* Does nothing if the node is in no heap. */
void heap_remove(struct heap *heap, struct heap_node *node);

static inline struct heap_node *heap_first(const struct heap *heap)
{
    return heap->count ? heap->entries[0].node : NULL;
}

/* INT64_MAX for an empty heap. */
static inline int64_t heap_first_key(const struct heap *heap)
{
    return heap->count ? heap->entries[0].key : INT64_MAX;
}

/* Visits a heap in order without changing it. The nth step costs O(log n). */
struct heap_walk {
    const struct heap *heap;
    GPtrArray *frontier; /* a binary heap of the entries whose parents have been visited */
};

void heap_walk_init(struct heap_walk *walk, const struct heap *heap);
void heap_walk_fini(struct heap_walk *walk);

/* The node that the walk has come to, or NULL at its end. */
struct heap_node *heap_walk_node(const struct heap_walk *walk);
void heap_walk_step(struct heap_walk *walk);
