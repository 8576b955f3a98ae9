/* The commands with which Redis clients greet a server, log in and leave. */
#include "cluster/node.h"
#include "command/client.h"
#include "request/login.h"

static bool check_login(struct call *call, struct bytes user, struct bytes offered)
{
    return login_attempt(call->session, user, offered) ||
           refuse(call, "WRONGPASS invalid username-password pair or user is disabled.");
}

static bool may_be_password(struct request request, size_t index)
{
    (void)request;
    (void)index;
    return true;
}

static const struct arg auth_args[] = {
    {.name = "[username] password", .type = ARG_TEXT, .flags = ARG_REPEATED}, {0}};

static bool run_auth(struct call *call)
{
    const struct request *request = &call->request;

    if (request->count > 2)
        return refuse(call, "ERR syntax error");
    if (request->count == 1 && users_are_open(&call->service->users))
        return refuse(call, "ERR AUTH <password> called without any password configured for the "
                            "default user. Are you sure your configuration is correct?");
    return check_login(call, request->count == 2 ? request->words[0] : bytes_of(DEFAULT_USER),
                       request->words[request->count - 1]) &&
           reply_ok(call);
}

struct greeting {
    int64_t version;
    const struct bytes *login; /* a user and a password, or NULL */
    struct bytes name;
};

static bool read_greeting(struct call *call, struct greeting *greeting)
{
    const struct bytes *words = call->request.words;
    size_t count = call->request.count;

    if (count > 0 && !bytes_to_integer(words[0], &greeting->version))
        return refuse(call, "ERR Protocol version is not an integer or out of range");
    if (greeting->version != 2 && greeting->version != 3)
        return refuse(call, "NOPROTO unsupported protocol version");
    for (size_t i = 1; i < count; i++) {
        if (bytes_is_word(words[i], "AUTH") && i + 2 < count) {
            greeting->login = &words[i + 1];
            i += 2;
        } else if (bytes_is_word(words[i], "SETNAME") && i + 1 < count) {
            greeting->name = words[++i];
        } else {
            return refuse(call, "ERR Syntax error in HELLO option '%s'", printable(words[i]).text);
        }
    }
    return client_check_name(call, "Client names", greeting->name);
}

static void write_greeting(struct reply *reply, const struct session *session)
{
    reply_map(reply, 7);
    reply_text(reply, "server");
    reply_text(reply, "delayq");
    reply_text(reply, "version");
    reply_text(reply, REDIS_VERSION);
    reply_text(reply, "proto");
    reply_integer(reply, reply->resp3 ? 3 : 2);
    reply_text(reply, "id");
    reply_integer(reply, session->id);
    reply_text(reply, "mode");
    reply_text(reply, node_mode(session->service));
    reply_text(reply, "role");
    reply_text(reply, node_is_master(session->service) ? "master" : "replica");
    reply_text(reply, "modules");
    reply_list(reply, 0);
}

static const struct arg hello_args[] = {{.name = "protover [AUTH username password] [SETNAME name]",
                                         .type = ARG_TEXT,
                                         .flags = ARG_OPTIONAL | ARG_REPEATED},
                                        {0}};

static bool run_hello(struct call *call)
{
    struct session *session = call->session;
    struct greeting greeting = {.version = call->reply->resp3 ? 3 : 2};

    if (!read_greeting(call, &greeting) ||
        (greeting.login && !check_login(call, greeting.login[0], greeting.login[1])))
        return false;
    if (session_needs_login(session))
        return refuse(
            call, "NOAUTH HELLO must be called with the client already authenticated, otherwise "
                  "the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the "
                  "client and select the RESP protocol version at the same time");
    if (greeting.name.data)
        session_set_name(session, greeting.name);
    call->reply->resp3 = greeting.version == 3;
    write_greeting(call->reply, session);
    return true;
}

static const struct arg ping_args[] = {{.name = "message", .type = ARG_TEXT, .flags = ARG_OPTIONAL},
                                       {0}};
static const struct arg echo_args[] = {{.name = "message", .type = ARG_TEXT}, {0}};

static bool run_echo(struct call *call)
{
    if (args_has(&call->args, 0))
        reply_bytes(call->reply, args_text(&call->args, 0));
    else
        reply_status(call->reply, "PONG");
    return true;
}

/* A subscriber in RESP2 can tell replies from messages only by their first word. */
static bool run_ping(struct call *call)
{
    if (call->reply->resp3 || session_subscriptions(call->session) == 0)
        return run_echo(call);
    reply_list(call->reply, 2);
    reply_text(call->reply, "pong");
    reply_bytes(call->reply, args_has(&call->args, 0) ? args_text(&call->args, 0) : bytes_of(""));
    return true;
}

static bool run_quit(struct call *call)
{
    session_close(call->session);
    return reply_ok(call);
}

static bool run_reset(struct call *call)
{
    struct session *session = call->session;

    transaction_clear(&session->transaction);
    session_unsubscribe(session);
    session_set_name(session, NO_BYTES);
    session->reply.resp3 = false;
    session->asked_masters = session->asked_config = false;
    session_set_user(session, NULL);
    reply_status(call->reply, "RESET");
    return true;
}

static const struct arg select_args[] = {{.name = "index", .type = ARG_TEXT}, {0}};

static bool check_select(struct call *call)
{
    int64_t index;

    if (!bytes_to_integer(args_text(&call->args, 0), &index))
        return refuse(call, "ERR value is not an integer or out of range");
    return index == 0 || refuse(call, "ERR DB index is out of range");
}

#define ANY_TIME (COMMAND_BEFORE_LOGIN | COMMAND_WHILE_LOADING)

const struct command handshake_commands[] = {
    {.name = "PING",
     .summary = "Check that the server is ready",
     .args = ping_args,
     .categories = CATEGORY_OPEN,
     .run = run_ping},
    {.name = "ECHO",
     .summary = "Send a message back",
     .args = echo_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_echo},
    {.name = "HELLO",
     .summary = "Choose the protocol version, and log in",
     .args = hello_args,
     .flags = ANY_TIME,
     .categories = CATEGORY_OPEN,
     .is_secret = may_be_password,
     .run = run_hello},
    {.name = "AUTH",
     .summary = "Log in",
     .args = auth_args,
     .flags = ANY_TIME,
     .categories = CATEGORY_OPEN,
     .is_secret = may_be_password,
     .run = run_auth},
    {.name = "QUIT",
     .summary = "Close the connection",
     .args = no_args,
     .flags = ANY_TIME | COMMAND_NOT_QUEUED,
     .categories = CATEGORY_OPEN,
     .run = run_quit},
    {.name = "RESET",
     .summary = "Make the connection as new",
     .args = no_args,
     .flags = ANY_TIME | COMMAND_NOT_QUEUED,
     .categories = CATEGORY_OPEN,
     .run = run_reset},
    {.name = "SELECT",
     .summary = "Choose the one database, 0",
     .args = select_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .check = check_select,
     .run = reply_ok},
    {.name = "CLIENT",
     .summary = "Name, list and manage connections",
     .args = no_args,
     .subcommands = client_subcommands},
    {0},
};
