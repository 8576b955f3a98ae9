#include "access/users.h"

static void define_default(GTree *defined, bool has_file, const char *requirepass)
{
    struct user *user = g_tree_lookup(defined, DEFAULT_USER);

    if (!user) {
        user = user_new(bytes_of(DEFAULT_USER));
        g_tree_insert(defined, g_strdup(DEFAULT_USER), user);
        if (has_file && !requirepass[0])
            return;
        user->on = user->needs_no_password = true;
        user_add_pattern(user, bytes_of("*"));
        user_add_rule(user, (struct rule){true, category_named(bytes_of("all")), NULL});
    }
    if (requirepass[0])
        user_add_hash(user, password_hash_of(bytes_of(requirepass)));
}

static gboolean redefine(void *name, void *present, void *defined)
{
    struct user *fresh = g_tree_lookup(defined, name);
    struct user *other = fresh ? user_ref(fresh) : user_new(bytes_of(name));
    struct user old = *(struct user *)present;

    *(struct user *)present = *other;
    *other = old;
    if (fresh)
        g_tree_insert(defined, g_strdup(name), user_ref(present));
    user_unref(other);
    return false;
}

void users_define(struct users *users, GTree *defined, bool has_file, const char *requirepass)
{
    define_default(defined, has_file, requirepass);
    if (users->by_name)
        g_tree_foreach(users->by_name, redefine, defined);
    users_fini(users);
    *users =
        (struct users){.by_name = defined, .default_user = g_tree_lookup(defined, DEFAULT_USER)};
}

void users_fini(struct users *users)
{
    queue_cache_clear(&users->allowed_queues);
    g_clear_pointer(&users->by_name, g_tree_unref);
}

struct user *users_find(const struct users *users, struct bytes name)
{
    g_autofree char *key = g_strndup(name.data, name.size);

    return strlen(key) == name.size ? g_tree_lookup(users->by_name, key) : NULL;
}

/* The hash comes first, so that the time does not tell which names exist. */
struct user *users_verify(const struct users *users, struct bytes name, struct bytes password)
{
    struct password_hash hash = password_hash_of(password);
    struct user *user = users_find(users, name);

    return user && (user_has_hash(user, &hash) || user->needs_no_password) && user->on ? user
                                                                                       : NULL;
}

bool users_know_password(const struct users *users, struct bytes text)
{
    struct password_hash hash = password_hash_of(text);
    bool known = false;

    for (GTreeNode *node = g_tree_node_first(users->by_name); node; node = g_tree_node_next(node))
        known |= user_has_hash(g_tree_node_value(node), &hash);
    return known;
}
