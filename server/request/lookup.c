#include "request/lookup.h"

/* For commands that a Redis user may try out of habit. */
static const struct {
    const char *const *habits;
    const char *pointer;
} pointers[] = {
    {CHOICES("KEYS", "SCAN"), "QUEUES"},
    {CHOICES("SET", "SETEX", "LPUSH", "RPUSH", "ZADD", "XADD", "PUBLISH", "ADDJOB", "PUT"),
     "ENQUEUE"},
    {CHOICES("BLPOP", "BRPOP", "BZPOPMIN", "BLMOVE", "BRPOPLPUSH", "XREAD", "XREADGROUP", "GETJOB",
             "RESERVE"),
     "BTAKE"},
    {CHOICES("LPOP", "RPOP", "ZPOPMIN", "DEQUEUE", "POLL"), "TAKE"},
    {CHOICES("XACK", "ACKJOB"), "ACK"},
    {CHOICES("GET", "HGETALL", "EXISTS", "TTL", "PTTL", "SHOW"), "JOB"},
    {CHOICES("LRANGE", "ZRANGE", "XRANGE"), "PEEK or JOBS"},
    {CHOICES("LLEN", "ZCARD", "XLEN"), "QLEN"},
    {CHOICES("DEL", "UNLINK", "ZREM", "LREM"), "CANCEL or QDEL"},
    {CHOICES("FLUSHALL", "FLUSHDB"), "PURGE or QDEL"},
    {CHOICES("WATCH", "EVAL", "EVALSHA"), "MULTI with GUARD"},
    {CHOICES("HELP"), "COMMAND DOCS"},
};

static const struct command *find_in(const struct command *command, size_t skip, struct bytes name)
{
    for (; command->name; command++) {
        if (bytes_is_word(name, command->name + skip))
            return command;
    }
    return NULL;
}

static const struct command *find_command(const struct command_set *set, struct bytes name)
{
    const struct command *command = NULL;

    for (const struct command_family *family = set->families; family->group && !command; family++)
        command = find_in(family->commands, 0, name);
    return command;
}

static const struct command *find_subcommand(const struct command *parent, struct bytes name)
{
    return find_in(parent->subcommands, strlen(parent->name) + 1, name);
}

const struct command *command_named(const struct command_set *set, struct bytes name)
{
    const char *bar = memchr(name.data, '|', name.size);
    struct bytes first = {name.data, bar ? (size_t)(bar - name.data) : name.size};
    const struct command *command = find_command(set, first);

    if (!bar)
        return command;
    return command && command->subcommands
               ? find_subcommand(command, bytes_after(name, first.size + 1))
               : NULL;
}

GPtrArray *command_list(const struct command_set *set)
{
    GPtrArray *all = g_ptr_array_new();

    for (const struct command_family *family = set->families; family->group; family++) {
        for (const struct command *command = family->commands; command->name; command++) {
            if (command->run)
                g_ptr_array_add(all, (void *)command);
            for (const struct command *sub = command->subcommands; sub && sub->name; sub++)
                g_ptr_array_add(all, (void *)sub);
        }
    }
    return all;
}

struct printable command_full_name(const struct command *command)
{
    struct printable name = {{0}};

    for (size_t i = 0; command->name[i]; i++)
        name.text[i] = (char)(command->name[i] == ' ' ? '|' : g_ascii_tolower(command->name[i]));
    return name;
}

static const struct command *fail_as_unknown(struct bytes name, struct failure *failure)
{
    fail(failure, "ERR unknown command '%s'", printable(name).text);
    for (size_t i = 0; i < G_N_ELEMENTS(pointers); i++) {
        for (const char *const *habit = pointers[i].habits; *habit; habit++) {
            if (bytes_is_word(name, *habit))
                fail(failure, "ERR unknown command '%s'; this is delayq, try %s",
                     printable(name).text, pointers[i].pointer);
        }
    }
    return NULL;
}

/* Without options to name, a word too many is a matter of arity. */
static bool has_arity(const struct command *command, struct request rest)
{
    bool more;
    size_t most = 0;

    if (!command->run || rest.count < args_least(command->args, &more))
        return false;
    for (const struct arg *arg = command->args; arg->type; arg++, most++) {
        if (arg->token && command->flags & COMMAND_FEW_OPTIONS)
            return rest.count <= most || args_is_option(command->args, rest.words[most]) ||
                   (arg[-1].flags & ARG_OPTIONAL &&
                    args_is_option(command->args, rest.words[most - 1]));
        if (arg->token || arg->flags & ARG_REPEATED)
            return true;
    }
    return rest.count <= most;
}

/* Where the form is short, it shows a keyword or an argument that was left out. */
static void fail_as_miscounted(const struct command *command, struct failure *failure)
{
    g_autoptr(GString) form = g_string_new("");

    if (command->flags & COMMAND_FEW_OPTIONS && args_is_option(command->args, bytes_of("GROUP"))) {
        g_string_printf(form, "; write %s", command->name);
        for (const struct arg *arg = command->args; arg->type; arg++) {
            if (arg->token)
                g_string_append_printf(form, " [%s %s]", arg->token, arg->name);
            else
                g_string_append_printf(form, " %s", arg->name);
        }
    }
    fail(failure, "ERR wrong number of arguments for '%s' command%s",
         command_full_name(command).text, form->str);
}

/* A subcommand's name has a space, and is never one word of a request. */
static bool is_named(const struct command *command, struct bytes word)
{
    return command && bytes_is_word(word, command->name) && !strchr(command->name, ' ');
}

const struct command *command_find(const struct command_set *set, const struct command *likely,
                                   const struct request *request, struct request *rest,
                                   struct failure *failure)
{
    const struct command *command =
        is_named(likely, request->words[0]) ? likely : find_command(set, request->words[0]);

    if (!command)
        return fail_as_unknown(request->words[0], failure);
    *rest = (struct request){request->count - 1, request->words + 1};
    if (command->subcommands && rest->count > 0) {
        const struct command *parent = command;

        command = find_subcommand(parent, rest->words[0]);
        if (!command) {
            fail(failure, "ERR unknown subcommand '%s'. Try %s HELP.",
                 printable(rest->words[0]).text, parent->name);
            return NULL;
        }
        *rest = (struct request){rest->count - 1, rest->words + 1};
    }
    if (has_arity(command, *rest))
        return command;
    fail_as_miscounted(command, failure);
    return NULL;
}

const struct command *command_parent(const struct command_set *set, const struct command *command)
{
    return find_command(set, (struct bytes){command->name, strcspn(command->name, " ")});
}
