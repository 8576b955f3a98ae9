#include "access/queue_cache.h"

#include <xxhash.h>

enum {
    ENTRIES = 4096,
    LONGEST_NAME_BYTES = 119 /* a longer one is matched each time */
};

/* A user and a queue have one place, and take it from whichever were there. */
struct queue_cache_entry {
    const struct user *user;
    uint8_t name_bytes;
    char name[LONGEST_NAME_BYTES];
};

void queue_cache_clear(struct queue_cache *cache)
{
    g_clear_pointer(&cache->entries, g_free);
}

bool queue_cache_may_name(struct queue_cache *cache, const struct user *user, struct bytes queue)
{
    if (user->has_all_queues || queue.size > LONGEST_NAME_BYTES)
        return user_may_name(user, queue);
    if (!cache->entries)
        cache->entries = g_new0(struct queue_cache_entry, ENTRIES);

    struct queue_cache_entry *entry =
        &cache->entries[XXH3_64bits_withSeed(queue.data, queue.size, (uintptr_t)user) % ENTRIES];

    if (entry->user == user && bytes_equal(queue, (struct bytes){entry->name, entry->name_bytes}))
        return true;
    if (!user_may_name(user, queue))
        return false;
    entry->user = user;
    entry->name_bytes = (uint8_t)queue.size;
    memcpy(entry->name, queue.data, queue.size);
    return true;
}
