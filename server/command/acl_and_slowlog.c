/* ACL and SLOWLOG: who the users are, what they were refused, and what was slow. */
#include "command/map.h"
#include "request/help.h"
#include "request/login.h"
#include "request/lookup.h"
#include "request/rights.h"

#include <sys/random.h>

enum {
    USUAL_ENTRIES = 10,
    GENPASS_MAX_BITS = 4096
};

static bool run_whoami(struct call *call)
{
    reply_text(call->reply, call->session->user->name);
    return true;
}

static bool run_users(struct call *call)
{
    GTree *users = call->service->users.by_name;

    reply_list(call->reply, (size_t)g_tree_nnodes(users));
    for (GTreeNode *node = g_tree_node_first(users); node; node = g_tree_node_next(node))
        reply_text(call->reply, g_tree_node_key(node));
    return true;
}

static bool run_list(struct call *call)
{
    GTree *users = call->service->users.by_name;

    reply_list(call->reply, (size_t)g_tree_nnodes(users));
    for (GTreeNode *node = g_tree_node_first(users); node; node = g_tree_node_next(node)) {
        struct buffer line = {0};

        user_describe(g_tree_node_value(node), &line);
        reply_bytes(call->reply, buffer_bytes(&line));
        buffer_fini(&line);
    }
    return true;
}

static const struct arg cat_args[] = {{.name = "category", .type = ARG_TEXT, .flags = ARG_OPTIONAL},
                                      {0}};

static size_t write_members(struct call *call, unsigned categories)
{
    g_autoptr(GPtrArray) commands = command_list(call->service->commands);
    size_t count = 0;

    for (size_t i = 0; i < commands->len; i++) {
        if (rights_categories(commands->pdata[i], true) & categories) {
            reply_text(call->reply, command_full_name(commands->pdata[i]).text);
            count++;
        }
    }
    return count;
}

static size_t write_categories(struct reply *reply)
{
    size_t count = 0;

    for (const struct category_name *category = category_names; category->name; category++) {
        if (category->categories && category->categories != CATEGORY_ALL) {
            reply_text(reply, category->name);
            count++;
        }
    }
    return count;
}

static bool run_cat(struct call *call)
{
    struct bytes name = args_text(&call->args, 0);
    const struct category_name *category = name.data ? category_named(name) : NULL;
    size_t mark = reply_mark(call->reply);

    if (name.data && !category)
        return refuse(call, "ERR Unknown category '%s'", printable(name).text);
    reply_close_list(call->reply, mark,
                     category ? write_members(call, category->categories)
                              : write_categories(call->reply));
    return true;
}

static bool run_load(struct call *call)
{
    struct service *service = call->service;

    if (!service->settings->aclfile[0])
        return refuse(call, "ERR This instance is not configured to use an ACL file; set aclfile");

    char *text = login_read_users(service->settings, service->commands, &call->failure);

    if (!text)
        return fail_within(&call->failure, "ERR the users stay as they were: ");
    login_set_users(service, text);
    call->changed = true;
    return reply_ok(call);
}

static void write_refusal(struct call *call, const struct refusal *refusal)
{
    struct map map = map_begin(call->reply, call->core->now);

    map_put_number(&map, "count", true, refusal->count);
    map_put_text(&map, "reason", refusal->reason);
    map_put_text(&map, "context", refusal->context);
    map_put_text(&map, "object", refusal->object.text);
    map_put_text(&map, "username", refusal->user.text);
    map_put_seconds(&map, "age-seconds", MAX(floor_ms(map.now.wall.us) - refusal->last_ms, 0));
    map_put_text(&map, "client-info", refusal->client);
    map_put_number(&map, "entry-id", true, refusal->id);
    map_put_number(&map, "timestamp-created", true, refusal->first_ms);
    map_put_number(&map, "timestamp-last-updated", true, refusal->last_ms);
    map_end(&map);
}

static const struct arg log_args[] = {
    {.name = "count", .type = ARG_INTEGER, .flags = ARG_OPTIONAL, .most = INT64_MAX},
    {"RESET", .type = ARG_FLAG, .excludes = BIT(0)},
    {0}};

static bool run_log(struct call *call)
{
    struct refusals *refusals = &call->service->refusals;

    if (args_has(&call->args, 1)) {
        call->changed = refusals->latest.length > 0;
        refusals_clear(refusals);
        return reply_ok(call);
    }

    size_t count = MIN((size_t)args_number(&call->args, 0, USUAL_ENTRIES), refusals->latest.length);

    reply_list(call->reply, count);
    for (GList *link = refusals->latest.head; count > 0; link = link->next, count--)
        write_refusal(call, link->data);
    return true;
}

static const struct arg genpass_args[] = {
    {NULL, "bits", ARG_INTEGER, ARG_OPTIONAL, .least = 1, .most = GENPASS_MAX_BITS}, {0}};

static bool run_genpass(struct call *call)
{
    size_t digits = (size_t)(args_number(&call->args, 0, 256) + 3) / 4;
    char text[GENPASS_MAX_BITS / 4];

    if (getrandom(text, digits, 0) != (ssize_t)digits)
        return refuse(call, "ERR the kernel gave too few random numbers; try again");
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[(unsigned char)text[i] % 16];
    reply_bytes(call->reply, (struct bytes){text, digits});
    return true;
}

static void write_slow_command(struct reply *reply, const struct slow_command *command)
{
    reply_list(reply, 6);
    reply_integer(reply, command->id);
    reply_integer(reply, command->at_s);
    reply_integer(reply, command->took_us);
    reply_list(reply, command->words->len);
    for (size_t i = 0; i < command->words->len; i++)
        reply_bytes(reply, bytes_in(command->words->pdata[i]));
    reply_text(reply, command->address);
    reply_text(reply, command->client_name ? command->client_name : "");
}

static bool may_see(const struct user *user, const struct slow_command *command)
{
    for (size_t i = 0; i < command->queues->len; i++) {
        if (!user_may_name(user, bytes_in(command->queues->pdata[i])))
            return false;
    }
    return true;
}

static const struct arg slowlog_get_args[] = {
    {NULL, "count", ARG_INTEGER, ARG_OPTIONAL, .least = -1, .most = INT64_MAX}, {0}};

static bool run_slowlog_get(struct call *call)
{
    size_t most = (size_t)args_number(&call->args, 0, USUAL_ENTRIES); /* -1 is all */
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    for (GList *link = call->service->slowlog.latest.head; link && count < most;
         link = link->next) {
        const struct slow_command *command = link->data;

        if (may_see(call->session->user, command)) {
            write_slow_command(call->reply, command);
            count++;
        }
    }
    reply_close_list(call->reply, mark, count);
    return true;
}

static bool run_slowlog_len(struct call *call)
{
    int64_t count = 0;

    for (GList *link = call->service->slowlog.latest.head; link; link = link->next)
        count += may_see(call->session->user, link->data);
    reply_integer(call->reply, count);
    return true;
}

static bool run_slowlog_reset(struct call *call)
{
    call->changed = call->service->slowlog.latest.length > 0;
    slowlog_trim(&call->service->slowlog, 0);
    return reply_ok(call);
}

#define ADMIN_COMMAND(title, text, arguments, runner)                                              \
    {                                                                                              \
        .name = (title), .summary = (text), .args = (arguments), .flags = COMMAND_WHILE_LOADING,   \
        .categories = CATEGORY_ADMIN, .run = (runner)                                              \
    }

static const struct command acl_subcommands[] = {
    {.name = "ACL WHOAMI",
     .summary = "Name this connection's user",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_whoami},
    ADMIN_COMMAND("ACL USERS", "Name the users", no_args, run_users),
    ADMIN_COMMAND("ACL LIST", "Show the users' rules", no_args, run_list),
    ADMIN_COMMAND("ACL CAT", "List the categories, or the commands of one", cat_args, run_cat),
    {.name = "ACL LOAD",
     .summary = "Read the aclfile again",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING | COMMAND_NOT_IN_MULTI,
     .categories = CATEGORY_ADMIN,
     .run = run_load},
    ADMIN_COMMAND("ACL LOG", "List the latest refusals, or forget them", log_args, run_log),
    ADMIN_COMMAND("ACL GENPASS", "Make up a password", genpass_args, run_genpass),
    HELP_SUBCOMMAND("ACL", CATEGORY_ADMIN),
    {0},
};

static const struct command slowlog_subcommands[] = {
    ADMIN_COMMAND("SLOWLOG GET", "List the latest slow commands", slowlog_get_args,
                  run_slowlog_get),
    ADMIN_COMMAND("SLOWLOG LEN", "Count them", no_args, run_slowlog_len),
    ADMIN_COMMAND("SLOWLOG RESET", "Forget them", no_args, run_slowlog_reset),
    HELP_SUBCOMMAND("SLOWLOG", CATEGORY_ADMIN),
    {0},
};

const struct command acl_commands[] = {
    {.name = "ACL",
     .summary = "Show the users, and read them again",
     .args = no_args,
     .subcommands = acl_subcommands},
    {.name = "SLOWLOG",
     .summary = "Show the commands that held up the server",
     .args = no_args,
     .subcommands = slowlog_subcommands},
    {0},
};
