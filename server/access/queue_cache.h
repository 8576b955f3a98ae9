/*
 * Remembers which users have been allowed which queues, since matching a name against patterns
 * costs several times as much. A user's patterns never change once its file has been read.
 */
#pragma once

#include "access/user.h"

/* All zeroes is an empty one. It takes 512 KiB once a user with patterns has asked. */
struct queue_cache {
    struct queue_cache_entry *entries;
};

void queue_cache_fini(struct queue_cache *cache);

/* Says what user_may_name would. */
bool queue_cache_may_name(struct queue_cache *cache, struct user *user, struct bytes queue);
