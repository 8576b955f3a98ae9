#include "base/table.h"

#include <glib.h>

enum {
    SMALL_BASE = 4, /* a table this small is not worth shrinking */
    PREFETCHED_NODES = 4
};

static struct table_node **bucket_of(const struct table *table, uint64_t hash)
{
    size_t index = hash & (table->base - 1);

    if (index < table->split)
        index = hash & (2 * (size_t)table->base - 1);
    return &table->buckets[index];
}

static void link_node(struct table *table, struct table_node *node)
{
    struct table_node **bucket = bucket_of(table, table->hash(node, table->key));

    node->next = *bucket;
    *bucket = node;
}

static void set_base(struct table *table, uint32_t base, uint32_t split)
{
    table->buckets = g_renew(struct table_node *, table->buckets, 2 * (size_t)base);
    table->base = base;
    table->split = split;
}

/* A node's key lies on either side of it, and often in another cache line. */
static void prefetch_node(const struct table_node *node)
{
    if (!node)
        return;
    __builtin_prefetch((const char *)node - 16);
    __builtin_prefetch((const char *)node + 40);
}

/* Fetches the chains that are soon to be split, one node deeper with each split before. */
static void prefetch_splits(const struct table *table)
{
    for (uint32_t depth = 0; depth < PREFETCHED_NODES; depth++) {
        uint32_t index = table->split + PREFETCHED_NODES - 1 - depth;
        const struct table_node *node = index < table->base ? table->buckets[index] : NULL;

        for (uint32_t i = 0; node && i < depth; i++)
            node = node->next;
        prefetch_node(node);
    }
}

static void split_bucket(struct table *table)
{
    struct table_node *node = table->buckets[table->split];

    table->buckets[table->split] = NULL;
    table->buckets[table->base + table->split] = NULL;
    if (++table->split == table->base)
        set_base(table, 2 * table->base, 0);
    prefetch_splits(table);
    while (node) {
        struct table_node *next = node->next;

        link_node(table, node);
        node = next;
    }
}

static void merge_bucket(struct table *table)
{
    if (table->split == 0)
        set_base(table, table->base / 2, table->base / 2);

    struct table_node **end = &table->buckets[--table->split];

    while (*end)
        end = &(*end)->next;
    *end = table->buckets[table->base + table->split];
}

void table_init(struct table *table, table_hash_fn *hash, uint64_t key)
{
    *table = (struct table){.buckets = g_new0(struct table_node *, 2),
                            .hash = hash,
                            .key = key,
                            .base = 1,
                            .kept_base = SMALL_BASE};
}

void table_fini(struct table *table)
{
    g_free(table->buckets);
}

struct table_node *table_chain(const struct table *table, uint64_t hash)
{
    return *bucket_of(table, hash);
}

void table_add(struct table *table, struct table_node *node)
{
    link_node(table, node);
    if (++table->count > table->base + table->split)
        split_bucket(table);
}

void table_remove(struct table *table, struct table_node *node)
{
    struct table_node **link = bucket_of(table, table->hash(node, table->key));

    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    table->count--;
    while (table->base > table->kept_base && table->count < (table->base + table->split) / 4)
        merge_bucket(table);
}

static void visit_chain(struct table_node *node, table_visit_fn *visit, void *context)
{
    while (node) {
        struct table_node *next = node->next;

        visit(node, context);
        node = next;
    }
}

uint64_t table_scan(const struct table *table, uint64_t cursor, table_visit_fn *visit,
                    void *context)
{
    uint64_t index = cursor & (table->base - 1);

    visit_chain(table->buckets[index], visit, context);
    if (index < table->split)
        visit_chain(table->buckets[table->base + index], visit, context);

    /* Counting from the top bit down keeps the halves of a bucket together at every size. */
    for (uint64_t bit = table->base / 2; bit > 0; bit /= 2) {
        index ^= bit;
        if (index & bit)
            return index;
    }
    return 0;
}
