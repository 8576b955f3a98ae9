/*
 * A chained hash table of nodes that are embedded in their owners.
 *
 * It grows and shrinks by linear hashing, one bucket at a time, so that no insertion ever stalls
 * the loop. The owner does the comparing: it walks the chain that table_chain gives it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_node {
    struct table_node *next;
};

typedef uint64_t table_hash_fn(const struct table_node *node, uint64_t key);
typedef void table_visit_fn(struct table_node *node, void *context);

struct table {
    struct table_node **buckets;
    table_hash_fn *hash;
    uint64_t key;       /* secret, so that clients cannot choose collisions */
    uint32_t count;     /* of nodes */
    uint32_t base;      /* a power of two; there are base + split buckets */
    uint32_t split;     /* buckets below this have been divided in two */
    uint32_t kept_base; /* it does not shrink below this, which the owner may raise */
};

void table_init(struct table *table, table_hash_fn *hash, uint64_t key);

/* Leaves the nodes to their owners. */
void table_fini(struct table *table);

struct table_node *table_chain(const struct table *table, uint64_t hash);
void table_add(struct table *table, struct table_node *node);
void table_remove(struct table *table, struct table_node *node);

/*
 * Visits a few nodes and returns the next cursor, which is 0 at both ends. A node that is in the
 * table from start to end is visited at least once, however the table changes between calls.
 */
uint64_t table_scan(const struct table *table, uint64_t cursor, table_visit_fn *visit,
                    void *context);
