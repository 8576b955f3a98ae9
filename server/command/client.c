#include "command/client.h"

#include "request/help.h"

#include <inttypes.h>

bool client_check_name(struct call *call, const char *what, struct bytes name)
{
    if (name.size > KIB)
        return refuse(call, "ERR %s cannot be longer than 1024 bytes.", what);
    for (size_t i = 0; i < name.size; i++) {
        if (!g_ascii_isgraph(name.data[i]))
            return refuse(call, "ERR %s cannot contain spaces, newlines or special characters.",
                          what);
    }
    return true;
}

static bool run_id(struct call *call)
{
    reply_integer(call->reply, call->session->id);
    return true;
}

static const struct arg setname_args[] = {{.name = "name", .type = ARG_TEXT}, {0}};

static bool run_setname(struct call *call)
{
    if (!client_check_name(call, "Client names", args_text(&call->args, 0)))
        return false;
    session_set_name(call->session, args_text(&call->args, 0));
    return reply_ok(call);
}

static bool run_getname(struct call *call)
{
    reply_text(call->reply, call->session->name);
    return true;
}

static const struct arg setinfo_args[] = {
    {.name = "LIB-NAME|LIB-VER", .type = ARG_TEXT}, {.name = "value", .type = ARG_TEXT}, {0}};

static bool run_setinfo(struct call *call)
{
    struct bytes attribute = args_text(&call->args, 0);
    struct bytes value = args_text(&call->args, 1);
    bool is_name = bytes_is_word(attribute, "LIB-NAME");
    char **field = is_name ? &call->session->library : &call->session->library_version;

    if (!is_name && !bytes_is_word(attribute, "LIB-VER"))
        return refuse(call, "ERR Unrecognized option '%s'", printable(attribute).text);
    if (!client_check_name(call, is_name ? "lib-name" : "lib-ver", value))
        return false;
    g_free(*field);
    *field = g_strndup(value.data, value.size);
    return reply_ok(call);
}

static bool reply_with_lines(struct call *call, struct buffer *text)
{
    reply_verbatim(call->reply, buffer_bytes(text));
    buffer_fini(text);
    return true;
}

static bool run_info(struct call *call)
{
    struct buffer text = {0};

    session_describe(call->session, &text);
    return reply_with_lines(call, &text);
}

/* Every client is of the type normal. */
static bool read_type(struct call *call, struct bytes type, bool *normal)
{
    *normal = bytes_is_word(type, "normal");
    return *normal || bytes_is_word(type, "master") || bytes_is_word(type, "replica") ||
           bytes_is_word(type, "slave") || bytes_is_word(type, "pubsub") ||
           refuse(call, "ERR Unknown client type '%s'", printable(type).text);
}

static const struct arg list_args[] = {
    {.name = "TYPE type | ID id", .type = ARG_TEXT, .flags = ARG_OPTIONAL | ARG_REPEATED}, {0}};

static bool run_list(struct call *call)
{
    const struct bytes *words = call->request.words;
    size_t count = call->request.count;
    bool by_id = count >= 2 && bytes_is_word(words[0], "ID");
    bool all = count == 0;
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    struct buffer text = {0};

    if (count > 0 && !by_id && !(count == 2 && bytes_is_word(words[0], "TYPE")))
        return refuse(call, "ERR syntax error");
    if (count > 0 && !by_id && !read_type(call, words[1], &all))
        return false;
    for (size_t i = 1; by_id && i < count; i++) {
        int64_t id;

        if (!bytes_to_integer(words[i], &id) || id < 1)
            return refuse(call, "ERR Invalid client ID");
        g_hash_table_add(ids, GSIZE_TO_POINTER(id));
    }
    for (GList *link = call->service->sessions.head; link; link = link->next) {
        const struct session *session = link->data;

        if (!session->closing && (all || g_hash_table_contains(ids, GSIZE_TO_POINTER(session->id))))
            session_describe(session, &text);
    }
    return reply_with_lines(call, &text);
}

enum {
    KILL_ID,
    KILL_ADDR,
    KILL_LADDR,
    KILL_TYPE,
    KILL_USER,
    KILL_SKIPME,
    KILL_MAXAGE
};

static const struct arg kill_filters[] = {
    [KILL_ID] = {"ID", "id", ARG_INTEGER, .least = 1, .most = INT64_MAX},
    [KILL_ADDR] = {"ADDR", "ip:port", .type = ARG_TEXT},
    [KILL_LADDR] = {"LADDR", "ip:port", .type = ARG_TEXT},
    [KILL_TYPE] = {"TYPE", "type", .type = ARG_TEXT},
    [KILL_USER] = {"USER", "username", .type = ARG_TEXT},
    [KILL_SKIPME] = {"SKIPME", "skip", ARG_CHOICE, .choices = CHOICES("no", "yes")},
    [KILL_MAXAGE] = {"MAXAGE", "seconds", ARG_INTEGER, .most = INT64_MAX},
    {0},
};

static const struct arg kill_args[] = {
    {.name = "ip:port | filter value", .type = ARG_TEXT, .flags = ARG_REPEATED}, {0}};

static bool fits(const struct args *filters, size_t filter, const char *text)
{
    return !args_has(filters, filter) || bytes_equal(args_text(filters, filter), bytes_of(text));
}

static int64_t kill_clients(struct call *call, const struct args *filters)
{
    int64_t killed = 0;

    for (GList *link = call->service->sessions.head; link; link = link->next) {
        struct session *session = link->data;

        if (session->closing ||
            (session == call->session && args_number(filters, KILL_SKIPME, true)) ||
            args_number(filters, KILL_ID, session->id) != session->id ||
            !fits(filters, KILL_ADDR, session->address) ||
            !fits(filters, KILL_USER, session->user->name) ||
            !fits(filters, KILL_LADDR, session->local_address) ||
            session_seconds_since(session, session->connected_us) <
                args_number(filters, KILL_MAXAGE, 0))
            continue;
        session_close(session);
        killed++;
    }
    return killed;
}

static bool run_kill(struct call *call)
{
    struct request request = call->request;
    struct bytes by_address[] = {bytes_of("ADDR"), request.words[0], bytes_of("SKIPME"),
                                 bytes_of("no")};
    struct args filters = {.listed = call->args.listed};
    bool normal = true;

    if (call->request.count == 1)
        request = (struct request){G_N_ELEMENTS(by_address), by_address};
    if (!args_parse(&filters, kill_filters, request.count, request.words, &call->failure))
        return fail_within(&call->failure, "ERR syntax error: ");
    if (args_has(&filters, KILL_TYPE) && !read_type(call, args_text(&filters, KILL_TYPE), &normal))
        return false;
    if (args_has(&filters, KILL_USER) &&
        !users_find(&call->service->users, args_text(&filters, KILL_USER)))
        return refuse(call, "ERR No such user '%s'",
                      printable(args_text(&filters, KILL_USER)).text);

    int64_t killed = normal ? kill_clients(call, &filters) : 0;

    call->changed = killed > 0;
    if (call->request.count == 1)
        return killed ? reply_ok(call) : refuse(call, "ERR No such client");
    reply_integer(call->reply, killed);
    return true;
}

static const struct arg unblock_args[] = {
    {.name = "id", .type = ARG_TEXT},
    {.name = "TIMEOUT|ERROR", .type = ARG_TEXT, .flags = ARG_OPTIONAL},
    {0}};

static bool run_unblock(struct call *call)
{
    bool as_error = bytes_is_word(args_text(&call->args, 1), "ERROR");
    GList *link = call->service->sessions.head;
    int64_t id;

    if (args_has(&call->args, 1) && !as_error &&
        !bytes_is_word(args_text(&call->args, 1), "TIMEOUT"))
        return refuse(call, "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    if (!bytes_to_integer(args_text(&call->args, 0), &id))
        return refuse(call, "ERR value is not an integer or out of range");
    while (link && ((struct session *)link->data)->id != id)
        link = link->next;

    struct session *session = link ? link->data : NULL;
    bool blocked = session && session->waiter.core;

    if (blocked && as_error) {
        waiter_leave(&session->waiter);
        reply_error(&session->reply, "UNBLOCKED client unblocked via CLIENT UNBLOCK");
        session_wake(session);
    } else if (blocked) {
        session->waiter.methods->time_out(&session->waiter);
    }
    call->changed = blocked;
    reply_integer(call->reply, blocked);
    return true;
}

static const struct arg tracking_args[] = {
    {.name = "ON|OFF", .type = ARG_TEXT},
    {.name = "OPTIN|NOLOOP", .type = ARG_TEXT, .flags = ARG_OPTIONAL | ARG_REPEATED},
    {0}};

/*
 * With OPTIN only what follows CLIENT CACHING is tracked, and there is no such command here.
 * Any other mode would leave a client with stale replies, waiting to be told of changes.
 */
static bool check_tracking(struct call *call)
{
    const struct bytes *words = call->request.words;
    bool opts_in = false;
    bool asks_more = false;

    if (bytes_is_word(words[0], "OFF"))
        return true;
    if (!bytes_is_word(words[0], "ON"))
        return refuse(call, "ERR syntax error");
    for (size_t i = 1; i < call->request.count; i++) {
        if (bytes_is_word(words[i], "OPTIN"))
            opts_in = true;
        else if (!bytes_is_word(words[i], "NOLOOP"))
            asks_more = true;
    }
    return (opts_in && !asks_more) ||
           refuse(call, "ERR delayq's replies cannot be cached; turn off client-side caching");
}

const struct command client_subcommands[] = {
    {.name = "CLIENT ID",
     .summary = "Show this connection's id",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_id},
    {.name = "CLIENT SETNAME",
     .summary = "Name this connection, and so the worker of its jobs",
     .args = setname_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_setname},
    {.name = "CLIENT GETNAME",
     .summary = "Show this connection's name",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_getname},
    {.name = "CLIENT SETINFO",
     .summary = "Say which library this connection uses",
     .args = setinfo_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_setinfo},
    {.name = "CLIENT TRACKING",
     .summary = "Do nothing: no reply can be cached",
     .args = tracking_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .check = check_tracking,
     .run = reply_ok},
    {.name = "CLIENT INFO",
     .summary = "Describe this connection",
     .args = no_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_info},
    {.name = "CLIENT LIST",
     .summary = "Describe the connections",
     .args = list_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_ADMIN,
     .run = run_list},
    {.name = "CLIENT KILL",
     .summary = "Close connections",
     .args = kill_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_ADMIN,
     .run = run_kill},
    {.name = "CLIENT UNBLOCK",
     .summary = "End another connection's BTAKE or BRESULT",
     .args = unblock_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_ADMIN,
     .run = run_unblock},
    HELP_SUBCOMMAND("CLIENT", CATEGORY_OPEN),
    {0},
};
