/*
 * Remembers which users have been allowed which queues, since matching a name against patterns
 * costs several times as much. It must be cleared whenever a user changes or goes.
 */
#pragma once

#include "access/user.h"

/* All zeroes is an empty one. It takes 512 KiB once a user with patterns has asked. */
struct queue_cache {
    struct queue_cache_entry *entries;
};

void queue_cache_clear(struct queue_cache *cache);

/* Says what user_may_name would. */
bool queue_cache_may_name(struct queue_cache *cache, const struct user *user, struct bytes queue);
