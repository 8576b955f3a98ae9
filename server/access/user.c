#include "access/user.h"

const struct category_name category_names[] = {
    {"all", CATEGORY_ALL},
    {"produce", CATEGORY_PRODUCE},
    {"consume", CATEGORY_CONSUME},
    {"read", CATEGORY_READ},
    {"manage", CATEGORY_MANAGE},
    {"write", CATEGORY_WRITE},
    {"admin", CATEGORY_ADMIN},
    {"dangerous", CATEGORY_ADMIN},

    /* Redis writes these, and every user may run what they hold there. */
    {"connection", 0},
    {"transaction", 0},
    {0},
};

const struct category_name *category_named(struct bytes name)
{
    for (const struct category_name *category = category_names; category->name; category++) {
        if (bytes_is_word(name, category->name))
            return category;
    }
    return NULL;
}

struct user *user_new(struct bytes name)
{
    struct user *user = g_rc_box_new(struct user);

    *user = (struct user){.name = g_strndup(name.data, name.size),
                          .hashes = g_array_new(false, false, sizeof(struct password_hash)),
                          .patterns = g_ptr_array_new_with_free_func(g_free),
                          .rules = g_array_new(false, false, sizeof(struct rule)),
                          .verdicts = g_hash_table_new(NULL, NULL)};
    return user;
}

struct user *user_ref(struct user *user)
{
    return g_rc_box_acquire(user);
}

static void clear(void *pointer)
{
    struct user *user = pointer;

    g_free(user->name);
    g_array_unref(user->hashes);
    g_ptr_array_unref(user->patterns);
    g_array_unref(user->rules);
    g_hash_table_unref(user->verdicts);
}

void user_unref(struct user *user)
{
    g_rc_box_release_full(user, clear);
}

struct password_hash password_hash_of(struct bytes password)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    struct password_hash hash;

    g_checksum_update(checksum, (const guchar *)password.data, (gssize)password.size);
    g_checksum_get_digest(checksum, hash.bytes, &(gsize){sizeof hash.bytes});
    return hash;
}

/* Hashes are of one length and say nothing of a prefix, so the time taken gives nothing away. */
bool user_has_hash(const struct user *user, const struct password_hash *hash)
{
    bool found = false;

    for (size_t i = 0; i < user->hashes->len; i++) {
        const unsigned char *own = g_array_index(user->hashes, struct password_hash, i).bytes;
        volatile unsigned difference = 0;

        for (size_t at = 0; at < sizeof hash->bytes; at++)
            difference |= (unsigned)(own[at] ^ hash->bytes[at]);
        found |= difference == 0;
    }
    return found;
}

void user_add_hash(struct user *user, struct password_hash hash)
{
    user->needs_no_password = false;
    g_array_append_val(user->hashes, hash);
}

void user_add_pattern(struct user *user, struct bytes pattern)
{
    user->has_all_queues |= bytes_equal(pattern, bytes_of("*"));
    g_ptr_array_add(user->patterns, g_strndup(pattern.data, pattern.size));
}

static bool is_for_all(const struct rule *rule)
{
    return rule->category && rule->category->categories == CATEGORY_ALL;
}

void user_add_rule(struct user *user, struct rule rule)
{
    if (is_for_all(&rule))
        g_array_set_size(user->rules, 0);
    user->has_all_commands = rule.allows && (user->has_all_commands || is_for_all(&rule));
    g_array_append_val(user->rules, rule);
}

/* A command's rule is for its subcommands too. */
static bool applies(const struct rule *rule, const char *command, unsigned categories)
{
    if (rule->category)
        return rule->category->categories & categories;
    return command && g_str_has_prefix(command, rule->command) &&
           strchr(" ", command[strlen(rule->command)]);
}

bool user_allows(const struct user *user, const char *command, unsigned categories)
{
    if (categories & CATEGORY_OPEN)
        return true;
    for (size_t i = user->rules->len; user->on && i > 0; i--) {
        const struct rule *rule = &g_array_index(user->rules, struct rule, i - 1);

        if (applies(rule, command, categories))
            return rule->allows;
    }
    return false;
}

bool user_has_pattern_for(const struct user *user, struct bytes queue)
{
    for (size_t i = 0; i < user->patterns->len; i++) {
        if (bytes_match(queue, bytes_of(user->patterns->pdata[i])))
            return true;
    }
    return false;
}

static void describe_rule(const struct rule *rule, struct buffer *line)
{
    g_autofree char *name = rule->category
                                ? g_strconcat("@", rule->category->name, NULL)
                                : g_strdelimit(g_ascii_strdown(rule->command, -1), " ", '|');

    buffer_printf(line, " %c%s", rule->allows ? '+' : '-', name);
}

void user_describe(const struct user *user, struct buffer *line)
{
    const struct rule *rules = (const struct rule *)(void *)user->rules->data;

    buffer_printf(line, "user %s %s%s", user->name, user->on ? "on" : "off",
                  user->needs_no_password ? " nopass" : "");
    for (size_t i = 0; i < user->hashes->len; i++) {
        const struct password_hash *hash = &g_array_index(user->hashes, struct password_hash, i);

        buffer_printf(line, " #");
        for (size_t at = 0; at < sizeof hash->bytes; at++)
            buffer_printf(line, "%02x", hash->bytes[at]);
    }
    for (size_t i = 0; i < user->patterns->len; i++)
        buffer_printf(line, " ~%s", (const char *)user->patterns->pdata[i]);
    buffer_printf(line, " &*%s", user->rules->len > 0 && is_for_all(rules) ? "" : " -@all");
    for (size_t i = 0; i < user->rules->len; i++)
        describe_rule(&rules[i], line);
}
