/* A user: its passwords, the queues that it may name, and its rules for commands. */
#pragma once

#include "base/buffer.h"

#define DEFAULT_USER "default"

enum category {
    CATEGORY_PRODUCE = 1,
    CATEGORY_CONSUME = 2,
    CATEGORY_READ = 4,
    CATEGORY_MANAGE = 8,
    CATEGORY_ADMIN = 16,
    CATEGORY_WRITE = 32,
    CATEGORY_OPEN = 64, /* every user may run it, whatever its rules say */
    CATEGORY_ALL = 127
};

/* Ends with a NULL name. */
extern const struct category_name {
    const char *name;
    unsigned categories;
} category_names[];

/* In any letter case. NULL if there is none. */
const struct category_name *category_named(struct bytes name);

struct rule {
    bool allows;
    const struct category_name *category; /* one of these two is NULL */
    const char *command;                  /* static; as in the table, such as "CLIENT LIST" */
};

struct password_hash {
    unsigned char bytes[32]; /* SHA-256 */
};

/* Counted by reference, since a request may outlast the file that named its user. */
struct user {
    char *name;
    bool on;
    bool needs_no_password;
    GArray *hashes;
    GPtrArray *patterns; /* of text */
    GArray *rules;       /* the last that applies decides */
    bool has_all_queues;
    bool has_all_commands;
    GHashTable *verdicts; /* for the caller to remember what user_allows has said */
};

/* It is off, and may do nothing. */
struct user *user_new(struct bytes name);
struct user *user_ref(struct user *user);
void user_unref(struct user *user);

struct password_hash password_hash_of(struct bytes password);

void user_add_hash(struct user *user, struct password_hash hash);
void user_add_pattern(struct user *user, struct bytes pattern);
void user_add_rule(struct user *user, struct rule rule);

/* Takes the same time wherever the password is wrong. */
bool user_has_hash(const struct user *user, const struct password_hash *hash);

/* Whether its rules allow a command, which may be NULL for what has only categories. */
bool user_allows(const struct user *user, const char *command, unsigned categories);
bool user_has_pattern_for(const struct user *user, struct bytes queue);

/* Its line in a file, with hashes in place of passwords. */
void user_describe(const struct user *user, struct buffer *line);

static inline bool user_may_name(const struct user *user, struct bytes queue)
{
    return user->has_all_queues || user_has_pattern_for(user, queue);
}

static inline bool user_is_unrestricted(const struct user *user)
{
    return user->has_all_commands && user->has_all_queues && user->on;
}
