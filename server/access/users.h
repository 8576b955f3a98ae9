/* All the users: those of the ACL file, and `default` as the settings make it. */
#pragma once

#include "access/acl_file.h"
#include "access/queue_cache.h"

/* All zeroes has none, until users_define. */
struct users {
    GTree *by_name;
    struct user *default_user;
    struct queue_cache allowed_queues; /* starts afresh with each definition */
};

/*
 * Puts the defined ones, which it takes over, in the place of the present ones. A user that
 * somebody refers to gets its new rights, or is off if it is gone.
 */
void users_define(struct users *users, GTree *defined, bool has_file, const char *requirepass);
void users_fini(struct users *users);

/* NULL if there is none. */
struct user *users_find(const struct users *users, struct bytes name);

/* The user, if it is on and that is one of its passwords; or NULL. */
struct user *users_verify(const struct users *users, struct bytes name, struct bytes password);

bool users_know_password(const struct users *users, struct bytes text);

/* Whether a client that does not log in is `default`. */
static inline bool users_are_open(const struct users *users)
{
    return users->default_user->on && users->default_user->needs_no_password;
}
