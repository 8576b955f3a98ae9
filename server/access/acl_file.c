#include "access/acl_file.h"

#include "config/text_file.h"

struct reading {
    GTree *users;
    command_namer *name_command;
    const void *commands;
    struct user *user; /* of the line that is being read */
};

static int compare_names(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

GTree *users_new(void)
{
    return g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)user_unref);
}

/* As in Redis, there is no quoting. A # on its own starts a comment. Empty at the end. */
static struct bytes next_word(struct bytes *line)
{
    struct bytes word = {(*line = bytes_trim(*line)).data, 0};

    while (word.size < line->size && !g_ascii_isspace(word.data[word.size]))
        word.size++;
    *line = bytes_after(*line, word.size);
    return bytes_is_word(word, "#") ? bytes_of("") : word;
}

static bool read_hash(struct user *user, struct bytes hex, struct failure *failure)
{
    struct password_hash hash = {{0}};
    size_t digits = 0;

    for (; hex.size == 2 * sizeof hash && digits < hex.size && g_ascii_isxdigit(hex.data[digits]);
         digits++)
        hash.bytes[digits / 2] =
            (unsigned char)(hash.bytes[digits / 2] << 4 | g_ascii_xdigit_value(hex.data[digits]));
    if (digits != 2 * sizeof hash)
        return fail(failure, "after # comes a password's SHA-256, as 64 hex digits; to start a "
                             "comment, put a space after it");
    user_add_hash(user, hash);
    return true;
}

/* Other files and shells take quotes away, so they may be meant either way. */
static bool read_password(struct user *user, struct bytes password, struct failure *failure)
{
    if (password.size == 0)
        return fail(failure, "a password must follow > at once, with no space");
    if (password.size > 1 && strchr("\"'", password.data[0]) &&
        password.data[password.size - 1] == password.data[0])
        return fail(failure, "a password is in quotes, which would be a part of it; leave them "
                             "out, or give its hash with #");
    user_add_hash(user, password_hash_of(password));
    return true;
}

static bool read_command_rule(struct reading *reading, struct bytes word, struct failure *failure)
{
    struct rule rule = {.allows = word.data[0] == '+'};
    struct bytes name = bytes_after(word, 1);

    if (name.size > 0 && name.data[0] == '@') {
        if (!(rule.category = category_named(bytes_after(name, 1))))
            return fail(failure,
                        "'%s' names no category; they are produce, consume, read, manage, write, "
                        "admin, dangerous and all",
                        printable(word).text);
    } else if (!(rule.command = reading->name_command(reading->commands, name))) {
        return fail(failure, "'%s' names no command of delayq%s", printable(word).text,
                    category_named(name) ? "; put @ before a category" : "");
    }
    user_add_rule(reading->user, rule);
    return true;
}

static void reset_passwords(struct user *user, bool needs_none)
{
    g_array_set_size(user->hashes, 0);
    user->needs_no_password = needs_none;
}

static void reset_patterns(struct user *user)
{
    g_ptr_array_set_size(user->patterns, 0);
    user->has_all_queues = false;
}

static void set_all_commands(struct user *user, bool allows)
{
    user_add_rule(user, (struct rule){allows, category_named(bytes_of("all")), NULL});
}

static bool has_no_effect(struct bytes word)
{
    return word.data[0] == '&' || bytes_is_word(word, "allchannels") ||
           bytes_is_word(word, "resetchannels") || bytes_is_word(word, "sanitize-payload") ||
           bytes_is_word(word, "skip-sanitize-payload");
}

/* False if it is none. */
static bool read_keyword(struct user *user, struct bytes word)
{
    if (bytes_is_word(word, "on") || bytes_is_word(word, "off")) {
        user->on = bytes_is_word(word, "on");
    } else if (bytes_is_word(word, "nopass") || bytes_is_word(word, "resetpass")) {
        reset_passwords(user, bytes_is_word(word, "nopass"));
    } else if (bytes_is_word(word, "allkeys")) {
        user_add_pattern(user, bytes_of("*"));
    } else if (bytes_is_word(word, "resetkeys")) {
        reset_patterns(user);
    } else if (bytes_is_word(word, "allcommands") || bytes_is_word(word, "nocommands")) {
        set_all_commands(user, bytes_is_word(word, "allcommands"));
    } else if (bytes_is_word(word, "reset")) {
        user->on = false;
        reset_passwords(user, false);
        reset_patterns(user);
        set_all_commands(user, false);
    } else {
        return has_no_effect(word);
    }
    return true;
}

/* Any other word may be a password, or a part of one, so only its place is told. */
static bool fail_as_unknown(struct bytes word, int number, struct failure *failure)
{
    const char *hint = "a password needs > in front, and cannot hold a space";

    if (word.data[0] == '%')
        hint = "%R~ and %W~ are not supported: use ~ with categories";
    else if (word.data[0] == '(')
        hint = "selectors are not supported";
    else if (word.data[0] == '<' || word.data[0] == '!')
        hint = "to remove a password, leave it out";
    else if (word.data[0] == '@')
        hint = "a category needs + or - in front";
    else if (word.data[word.size - 1] == '*')
        hint = "a pattern of queues needs ~ in front, and a password >";
    return fail(failure, "word %d is no rule; %s", number, hint);
}

static bool read_rule(struct reading *reading, struct bytes word, int number,
                      struct failure *failure)
{
    struct bytes rest = bytes_after(word, 1);

    switch (word.data[0]) {
    case '>':
        return read_password(reading->user, rest, failure);
    case '#':
        return read_hash(reading->user, rest, failure);
    case '~':
        user_add_pattern(reading->user, rest);
        return rest.size > 0 || fail(failure, "a pattern must follow ~ at once, with no space");
    case '+':
    case '-':
        return read_command_rule(reading, word, failure);
    default:
        return read_keyword(reading->user, word) || fail_as_unknown(word, number, failure);
    }
}

static bool read_line(void *context, struct bytes line, struct failure *failure)
{
    struct reading *reading = context;
    struct bytes word = next_word(&line);
    struct bytes name = next_word(&line);

    if (!bytes_is_word(word, "user") || name.size == 0 || strchr(">#~+", name.data[0]))
        return fail(failure, "a line must start with 'user' and a name, and hold all its rules");

    g_autofree char *key = g_strndup(name.data, name.size);

    if (g_tree_lookup(reading->users, key))
        return fail(failure, "the user '%s' is defined twice", printable(name).text);
    reading->user = user_new(name);
    g_tree_insert(reading->users, g_steal_pointer(&key), reading->user);
    for (int number = 3; (word = next_word(&line)).size > 0; number++) {
        if (!read_rule(reading, word, number, failure))
            return false;
    }
    return true;
}

bool acl_file_parse(GTree *users, const char *path, const char *text, command_namer *name_command,
                    const void *commands, struct failure *failure)
{
    struct reading reading = {users, name_command, commands, NULL};

    return text_file_each_line(path, text, read_line, &reading, failure);
}
