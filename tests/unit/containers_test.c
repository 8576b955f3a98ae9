/* The heap and the hash table, against plain arrays. */
#include "base/heap.h"
#include "base/random.h"
#include "base/table.h"
#include "support/check.h"

enum {
    ITEMS = 2000
};

struct item {
    struct heap_node place;
    struct table_node link;
    int64_t key;
    bool present;
    int visits;
};

static struct item *least_of(struct item *items)
{
    struct item *least = NULL;

    for (struct item *item = items; item < items + ITEMS; item++) {
        if (item->present && (!least || item->key < least->key))
            least = item;
    }
    return least;
}

static void the_heap_gives_the_least_key_then_the_least_serial(void **state)
{
    g_autofree struct item *items = g_new0(struct item, ITEMS);
    struct random random = {1};
    struct heap heap = {0};
    struct heap_walk walk = {0};

    (void)state;
    for (int i = 0; i < 10 * ITEMS; i++) {
        struct item *item = &items[random_below(&random, ITEMS)];

        item->place.serial = (uint64_t)(item - items);
        item->key = (int64_t)random_below(&random, 100) - 50;
        item->present = random_below(&random, 3) > 0;
        if (item->present)
            heap_set(&heap, &item->place, item->key);
        else
            heap_remove(&heap, &item->place);
        assert_ptr_equal(heap_first(&heap), least_of(items));
    }
    heap_walk_add(&walk, &heap);
    for (struct item *least; (least = least_of(items)); least->present = false) {
        assert_ptr_equal(heap_walk_node(&walk), least);
        heap_walk_step(&walk);
    }
    assert_null(heap_walk_node(&walk));
    heap_walk_fini(&walk);
    while (heap.count > 0)
        heap_remove(&heap, heap_first(&heap));
    assert_in_range(heap.capacity, 0, 4);
    heap_fini(&heap);
}

/* Each replacement goes to the heap that the old item was in. */
static void a_walk_merges_heaps_whose_items_were_replaced(void **state)
{
    g_autofree struct item *items = g_new0(struct item, ITEMS);
    struct random random = {2};
    struct heap heaps[3] = {0};
    struct heap_walk walk = {0};

    (void)state;
    for (size_t i = 0; i < ITEMS; i++) {
        struct item *old = i >= ITEMS * 2 / 3 ? &items[i - ITEMS * 2 / 3] : NULL;
        struct heap *heap = &heaps[(size_t)((old ? old : &items[i]) - items) % 3];

        items[i] = (struct item){
            .place.serial = i, .key = (int64_t)random_below(&random, 100), .present = true};
        if (old) {
            heap_replace(heap, &old->place, &items[i].place, items[i].key);
            old->present = false;
            assert_int_equal(old->place.place, 0);
        } else {
            heap_set(heap, &items[i].place, items[i].key);
        }
        assert_int_equal(heap_key(heap, &items[i].place), items[i].key);
    }
    heap_walk_add(&walk, &heaps[0]);
    heap_walk_add(&walk, &heaps[1]);
    heap_walk_add_node(&walk, &heaps[2], heap_first(&heaps[2]));
    for (size_t i = 1; i < heaps[2].count; i++)
        CONTAINER_OF(heaps[2].entries[i].node, struct item, place)->present = false;
    for (struct item *least; (least = least_of(items)); least->present = false) {
        assert_ptr_equal(heap_walk_node(&walk), least);
        heap_walk_step(&walk);
    }
    assert_null(heap_walk_node(&walk));
    heap_walk_fini(&walk);
    for (size_t i = 0; i < G_N_ELEMENTS(heaps); i++)
        heap_fini(&heaps[i]);
}

static uint64_t hash_item(const struct table_node *node, uint64_t key)
{
    return random_mix((uint64_t)CONTAINER_OF(node, struct item, link)->key + key);
}

static void count_visit(struct table_node *node, void *unused)
{
    (void)unused;
    CONTAINER_OF(node, struct item, link)->visits++;
}

static bool is_in_table(const struct table *table, const struct item *item)
{
    const struct table_node *node = table_chain(table, hash_item(&item->link, table->key));

    while (node && node != &item->link)
        node = node->next;
    return node != NULL;
}

static void set_present(struct table *table, struct item *item, bool present)
{
    if (present && !item->present)
        table_add(table, &item->link);
    else if (!present && item->present)
        table_remove(table, &item->link);
    item->present = present;
}

static void a_scan_misses_nothing_while_the_table_grows_and_shrinks(void **state)
{
    const size_t stayers = 50;
    g_autofree struct item *items = g_new0(struct item, ITEMS);
    struct random random = {2};
    struct table table;
    uint64_t cursor = 0;

    (void)state;
    table_init(&table, hash_item, 7);
    for (size_t i = 0; i < ITEMS; i++)
        items[i].key = (int64_t)i;
    do {
        size_t size = stayers + random_below(&random, 2) * random_below(&random, ITEMS - stayers);

        for (size_t i = 0; i < ITEMS; i++)
            set_present(&table, &items[i], i < size);
        assert_int_equal(table.count, size);
        cursor = table_scan(&table, cursor, count_visit, NULL);
    } while (cursor != 0);
    for (size_t i = 0; i < ITEMS; i++) {
        assert_int_equal(is_in_table(&table, &items[i]), items[i].present);
        assert_true(i >= stayers || items[i].visits > 0);
    }
    table_fini(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_heap_gives_the_least_key_then_the_least_serial),
        cmocka_unit_test(a_walk_merges_heaps_whose_items_were_replaced),
        cmocka_unit_test(a_scan_misses_nothing_while_the_table_grows_and_shrinks),
    };

    return RUN_TESTS(tests);
}
