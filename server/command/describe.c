#include "command/describe.h"

#include "command/queue_map.h"
#include "request/help.h"
#include "request/lookup.h"
#include "request/rights.h"

typedef void describe_fn(struct call *call, const struct command *command);

static size_t count_commands(const struct command *commands)
{
    size_t count = 0;

    while (commands && commands[count].name)
        count++;
    return count;
}

static size_t count_all(const struct call *call)
{
    size_t count = 0;

    for (const struct command_family *family = call->service->commands->families; family->group;
         family++)
        count += count_commands(family->commands);
    return count;
}

static void describe_each(struct call *call, const struct command *commands, describe_fn *describe)
{
    for (; commands && commands->name; commands++)
        describe(call, commands);
}

static void describe_all(struct call *call, describe_fn *describe)
{
    for (const struct command_family *family = call->service->commands->families; family->group;
         family++)
        describe_each(call, family->commands, describe);
}

static const char *group_of(const struct call *call, const struct command *command)
{
    const struct command_family *family = call->service->commands->families;

    for (command = command_parent(call->service->commands, command);; family++) {
        for (const struct command *member = family->commands; member->name; member++) {
            if (member == command)
                return family->group;
        }
    }
}

/* Writes the words that are not NULL. */
static void write_set(struct reply *reply, const char *const *words, size_t count)
{
    size_t present = 0;

    for (size_t i = 0; i < count; i++)
        present += words[i] != NULL;
    reply_set(reply, present);
    for (size_t i = 0; i < count; i++) {
        if (words[i])
            reply_status(reply, words[i]);
    }
}

/*
 * No command has "movablekeys", since the first queue is enough to find the shard. redis-py would
 * ask one node for COMMAND GETKEYS before each take, and go on asking it after it had died.
 */
static void write_flags(struct reply *reply, const struct command *command)
{
    unsigned flags = command->flags;
    const char *words[] = {flags & COMMAND_WRITES             ? "write"
                           : command->args->type == ARG_QUEUE ? "readonly"
                                                              : NULL,
                           flags & COMMAND_GROWS ? "denyoom" : NULL,
                           command->categories & CATEGORY_ADMIN ? "admin" : NULL,
                           flags & COMMAND_BLOCKS ? "blocking" : NULL,
                           flags & COMMAND_WHILE_LOADING ? "loading" : NULL,
                           flags & COMMAND_BEFORE_LOGIN ? "no_auth" : NULL,
                           flags & COMMAND_NOT_IN_MULTI ? "no_multi" : NULL};

    write_set(reply, words, G_N_ELEMENTS(words));
}

static void write_categories(struct reply *reply, const struct command *command)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

    for (const struct category_name *category = category_names; category->name; category++) {
        if (category->categories != CATEGORY_ALL &&
            category->categories & rights_categories(command, false))
            g_ptr_array_add(words, g_strconcat("@", category->name, NULL));
    }
    write_set(reply, (const char *const *)words->pdata, words->len);
}

static void write_key_spec(struct reply *reply, const struct command *command)
{
    const char *flags[] = {command->flags & COMMAND_WRITES ? "RW" : "RO", "access",
                           command->args->flags & ARG_LISTED ? "incomplete" : NULL};

    reply_map(reply, 3);
    reply_text(reply, "flags");
    write_set(reply, flags, G_N_ELEMENTS(flags));
    reply_text(reply, "begin_search");
    reply_map(reply, 2);
    reply_text(reply, "type");
    reply_text(reply, "index");
    reply_text(reply, "spec");
    reply_map(reply, 1);
    reply_text(reply, "index");
    reply_integer(reply, 1);
    reply_text(reply, "find_keys");
    reply_map(reply, 2);
    reply_text(reply, "type");
    reply_text(reply, "range");
    reply_text(reply, "spec");
    reply_map(reply, 3);
    reply_text(reply, "lastkey");
    reply_integer(reply, 0);
    reply_text(reply, "keystep");
    reply_integer(reply, 1);
    reply_text(reply, "limit");
    reply_integer(reply, 0);
}

static int64_t arity_of(const struct command *command)
{
    bool more;
    size_t least =
        args_least(command->args, &more) + (!strchr(command->name, ' ') && command->run ? 1 : 2);

    return more || command->subcommands ? -(int64_t)least : (int64_t)least;
}

static void write_info(struct call *call, const struct command *command)
{
    struct reply *reply = call->reply;
    bool has_key = command->args->type == ARG_QUEUE;

    reply_list(reply, 10);
    reply_text(reply, command_full_name(command).text);
    reply_integer(reply, arity_of(command));
    write_flags(reply, command);
    reply_integer(reply, has_key); /* the first key, the last, and the step */
    reply_integer(reply, has_key);
    reply_integer(reply, has_key);
    write_categories(reply, command);
    reply_set(reply, 0); /* tips */
    reply_set(reply, has_key);
    if (has_key)
        write_key_spec(reply, command);
    reply_list(reply, count_commands(command->subcommands));
    describe_each(call, command->subcommands, write_info);
}

static size_t put_text(struct reply *reply, const char *name, const char *text)
{
    reply_text(reply, name);
    reply_text(reply, text);
    return 1;
}

static size_t put_choices(struct reply *reply, const char *const *choices)
{
    reply_text(reply, "arguments");
    reply_list(reply, g_strv_length((char **)choices));
    for (; *choices; choices++) {
        reply_map(reply, 3);
        put_text(reply, "name", *choices);
        put_text(reply, "type", "pure-token");
        put_text(reply, "token", *choices);
    }
    return 1;
}

static size_t put_pair(struct reply *reply, const struct arg *first)
{
    reply_text(reply, "arguments");
    reply_list(reply, 2);
    for (const struct arg *arg = first; arg <= first + 1; arg++) {
        reply_map(reply, 2);
        put_text(reply, "name", arg->name);
        put_text(reply, "type", arg->type == ARG_QUEUE ? "key" : "string");
    }
    return 1;
}

/* `row` is where it stands in its table. */
static void write_arg(struct reply *reply, const struct arg *row)
{
    static const char *const types[ARG_CHOICE + 1] = {[ARG_FLAG] = "pure-token",
                                                      [ARG_QUEUE] = "key",
                                                      [ARG_INTEGER] = "integer",
                                                      [ARG_CHOICE] = "oneof"};

    const struct arg resolved = arg_resolve(row);
    const struct arg *arg = &resolved;
    const char *type = arg->flags & ARG_PAIRED ? "block" : types[arg->type];

    /* redis-cli insists on simple strings for these. */
    const char *flags[] = {arg->token || arg->flags & ARG_OPTIONAL ? "optional" : NULL,
                           arg->flags & ARG_REPEATED ? "multiple" : NULL,
                           arg->flags & ARG_REPEATED && arg->token ? "multiple_token" : NULL};
    size_t mark = reply_mark(reply);
    size_t pairs = put_text(reply, "name", arg->name ? arg->name : arg->token);

    pairs += put_text(reply, "type", type ? type : "string");
    if (arg->token)
        pairs += put_text(reply, "token", arg->token);
    if (arg->choices)
        pairs += put_choices(reply, arg->choices);
    if (arg->flags & ARG_PAIRED)
        pairs += put_pair(reply, row);
    reply_text(reply, "flags");
    write_set(reply, flags, G_N_ELEMENTS(flags));
    reply_close_map(reply, mark, pairs + 1);
}

static size_t put_args(struct reply *reply, const struct arg *args)
{
    size_t count = 0;

    reply_text(reply, "arguments");

    size_t mark = reply_mark(reply);

    for (const struct arg *row = args; row->type; row += row->flags & ARG_PAIRED ? 2 : 1, count++)
        write_arg(reply, row);
    reply_close_list(reply, mark, count);
    return 1;
}

static void write_docs(struct call *call, const struct command *command)
{
    struct reply *reply = call->reply;

    reply_text(reply, command_full_name(command).text);

    size_t mark = reply_mark(reply);
    size_t pairs = put_text(reply, "summary", command->summary);

    pairs += put_text(reply, "since", "1.0.0");
    pairs += put_text(reply, "group", group_of(call, command));
    if (command->args->type)
        pairs += put_args(reply, command->args);

    /* A user with few patterns can name no unused queue from which to learn these. */
    if (strcmp(command->name, "QSTAT") == 0) {
        reply_text(reply, "defaults");
        queue_map_write(reply, NULL);
        pairs++;
    }
    if (command->subcommands) {
        reply_text(reply, "subcommands");
        reply_map(reply, count_commands(command->subcommands));
        describe_each(call, command->subcommands, write_docs);
        pairs++;
    }
    reply_close_map(reply, mark, pairs);
}

static bool check_names(struct call *call)
{
    return call->request.count <= KIB || refuse(call, "ERR at most 1024 commands can be named");
}

bool describe_commands(struct call *call)
{
    reply_list(call->reply, call->request.count ? call->request.count : count_all(call));
    if (call->request.count == 0)
        describe_all(call, write_info);
    for (size_t i = 0; i < call->request.count; i++) {
        const struct command *command =
            command_named(call->service->commands, call->request.words[i]);

        if (command)
            write_info(call, command);
        else
            reply_null(call->reply);
    }
    return true;
}

static bool run_docs(struct call *call)
{
    size_t mark = reply_mark(call->reply);
    size_t count = call->request.count ? 0 : count_all(call);

    if (call->request.count == 0)
        describe_all(call, write_docs);
    for (size_t i = 0; i < call->request.count; i++) {
        const struct command *command =
            command_named(call->service->commands, call->request.words[i]);

        if (command)
            write_docs(call, command);
        count += command != NULL;
    }
    reply_close_map(call->reply, mark, count);
    return true;
}

static bool run_count(struct call *call)
{
    reply_integer(call->reply, (int64_t)count_all(call));
    return true;
}

static void write_name(struct call *call, const struct command *command)
{
    reply_text(call->reply, command_full_name(command).text);
}

static bool run_list(struct call *call)
{
    reply_list(call->reply, count_all(call));
    describe_all(call, write_name);
    return true;
}

static bool run_getkeys(struct call *call)
{
    struct request rest;
    const struct command *command =
        command_find(call->service->commands, NULL, &call->request, &rest, &call->failure);
    struct call asked;

    if (!command_named(call->service->commands, call->request.words[0]))
        return refuse(call, "ERR Invalid command specified");
    if (!command)
        return refuse(call, "ERR Invalid number of arguments specified for command");
    if (command->args->type != ARG_QUEUE)
        return refuse(call, "ERR The command has no key arguments");
    call_init(&asked, call->session, command, rest);

    /* Only OR can name a second queue, so other commands' options are not judged here. */
    if (!args_parse(&asked.args, command->args, command->args->flags & ARG_LISTED ? rest.count : 1,
                    rest.words, &asked.failure))
        return refuse(call, "ERR Invalid arguments specified for command");
    reply_list(call->reply, call_queue_count(&asked));
    for (size_t i = 0; i < call_queue_count(&asked); i++)
        reply_bytes(call->reply, call_queue_name(&asked, i));
    return true;
}

static const struct arg names_args[] = {
    {.name = "command", .type = ARG_TEXT, .flags = ARG_OPTIONAL | ARG_REPEATED}, {0}};
static const struct arg getkeys_args[] = {{.name = "word", .type = ARG_TEXT, .flags = ARG_REPEATED},
                                          {0}};

const struct command command_subcommands[] = {
    {.name = "COMMAND COUNT",
     .summary = "Count the commands",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_count},
    {.name = "COMMAND LIST",
     .summary = "Name the commands",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_list},
    {.name = "COMMAND INFO",
     .summary = "Show commands' arity, flags and keys",
     .args = names_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .check = check_names,
     .run = describe_commands},
    {.name = "COMMAND DOCS",
     .summary = "Show commands' arguments",
     .args = names_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .check = check_names,
     .run = run_docs},
    {.name = "COMMAND GETKEYS",
     .summary = "List the queues that a request names",
     .args = getkeys_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_getkeys},
    HELP_SUBCOMMAND("COMMAND", CATEGORY_OPEN),
    {0},
};
