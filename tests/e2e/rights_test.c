/* Every command and every HTTP route, against users with each category and pattern. */
#include "command/table.h"
#include "http/routes.h"
#include "request/lookup.h"
#include "support/client.h"
#include "support/wire.h"

/* As the manual has them, and not taken from the table that is being tested. */
static const struct {
    const char *name;
    const char *commands;
} categories[] = {
    {"produce", " ENQUEUE CANCEL RESCHEDULE BRESULT "},
    {"consume", " BTAKE TAKE ACK NACK EXTEND GUARD JOB CHILDREN "},
    {"read", " JOB HISTORY PEEK JOBS CHILDREN SCHEDULES FAILING QLEN QSTAT GROUPS QUEUES DBSIZE "
             "BRESULT "},
    {"manage", " QSET PAUSE RESUME RUNNOW RETRY RETRYALL SKIPFAILED PURGE QDEL JOBLOAD CANCEL "
               "RESCHEDULE "},
    {"write",
     " ENQUEUE CANCEL RESCHEDULE BTAKE TAKE ACK NACK EXTEND QSET PAUSE RESUME RUNNOW RETRY "
     "RETRYALL SKIPFAILED PURGE QDEL JOBLOAD "},
    {"admin", " config shutdown clock slowlog acl client|list client|kill client|unblock "},
    {"dangerous", " config shutdown clock slowlog acl client|list client|kill client|unblock "},
    {"connection", ""},
};

static const char open_commands[] =
    " INFO CRONNEXT TIME ROLE PING ECHO HELLO AUTH QUIT RESET SELECT MULTI EXEC DISCARD command "
    "cluster sentinel READONLY READWRITE SUBSCRIBE PSUBSCRIBE UNSUBSCRIBE PUNSUBSCRIBE acl|whoami "
    "client|id client|setname client|getname client|setinfo client|tracking client|info "
    "client|help ";

static bool is_among(const char *names, const struct command *command)
{
    g_autofree char *all = g_ascii_strdown(names, -1);
    g_autofree char *full = g_strdup_printf(" %s ", command_full_name(command).text);
    g_autofree char *parent = g_strdup_printf("%.*s ", (int)strcspn(full + 1, "| ") + 1, full);

    return strstr(all, full) || strstr(all, parent);
}

static int http_port;

/* For each category, a user who has just that, and one who has all but that. */
static int start(void **state)
{
    struct server *server = *state = server_new();
    g_autofree char *path = g_build_filename(server->home, "users.acl", NULL);
    g_autofree char *port = g_strdup_printf("%d", http_port = free_port());
    g_autoptr(GString) users = g_string_new("user default on nopass ~* +@all\n"
                                            "user nothing on >pw ~*\n"
                                            "user narrow on >pw ~own:* ~{x}? +@all\n"
                                            "user gone off >pw ~* +@all\n");

    for (size_t i = 0; i < G_N_ELEMENTS(categories); i++)
        g_string_append_printf(users,
                               "user only-%1$s on >pw ~* +@%1$s\n"
                               "user all-but-%1$s on >pw ~* +@all -@%1$s\n",
                               categories[i].name);
    require(g_file_set_contents(path, users->str, -1, NULL));
    require(server_start(server, FLAGS("--aclfile", path, "--http-port", port)));
    return 0;
}

static redisContext *client_as(const struct server *server, const char *user)
{
    redisContext *client = client_of(server);

    assert_string_equal(say(client, "AUTH %s pw", user), "OK");
    return client;
}

/* With the right number of words, which neither block nor stop the server. */
static char *request_for(const struct command *command, const char *queue)
{
    GString *request = g_string_new(command->name);
    bool more;

    for (size_t i = 0; i < args_least(command->args, &more); i++)
        g_string_append_printf(request, " %s", command->args[i].type == ARG_QUEUE ? queue : "x");
    if (strcmp(command->name, "BTAKE") == 0 || strcmp(command->name, "SHUTDOWN") == 0)
        g_string_append(request, " TIMEOUT 1ms");
    return g_string_free(request, false);
}

/* In a transaction too, where a refusal must abort it. */
static void assert_right(const struct server *server, const char *user,
                         const struct command *command, const char *queue, bool allowed)
{
    g_autofree char *request = request_for(command, queue);

    for (int in_multi = command->flags & COMMAND_ONLY_IN_MULTI ? 1 : 0;
         in_multi <= !(command->flags & (COMMAND_NOT_IN_MULTI | COMMAND_NOT_QUEUED)); in_multi++) {
        g_autoptr(redisContext) client = client_as(server, user);

        if (in_multi)
            say(client, "MULTI");

        const char *reply = say(client, request);

        if (g_str_has_prefix(reply, "-NOPERM") == allowed)
            fail_test("%s%s, as %s: %s", in_multi ? "MULTI, " : "", request, user, reply);
        if (in_multi)
            assert_int_equal(g_str_has_prefix(say(client, "EXEC"), "-EXECABORT Transaction "
                                                                   "discarded because of previous"),
                             !allowed);
    }
}

static void each_command_has_a_category_and_needs_it(void **state)
{
    g_autoptr(GPtrArray) commands = command_list(&all_commands);

    for (size_t i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        bool is_open = is_among(open_commands, command);
        bool is_known = is_open;

        for (size_t at = 0; at < G_N_ELEMENTS(categories); at++) {
            g_autofree char *only = g_strconcat("only-", categories[at].name, NULL);
            g_autofree char *all_but = g_strconcat("all-but-", categories[at].name, NULL);
            bool is_in = !is_open && is_among(categories[at].commands, command);

            assert_right(*state, only, command, "q", is_open || is_in);
            assert_right(*state, all_but, command, "q", !is_in);
            is_known |= is_in;
        }
        if (!is_known || !command->categories)
            fail_test("%s has no category", command->name);
        assert_right(*state, "nothing", command, "q", is_open);
    }
}

static void each_command_needs_its_queue(void **state)
{
    g_autoptr(GPtrArray) commands = command_list(&all_commands);

    for (size_t i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];

        assert_right(*state, "narrow", command, "own:a", true);
        assert_right(*state, "narrow", command, "{x}1", true);
        assert_right(*state, "narrow", command, "other:own:a", command->args->type != ARG_QUEUE);
    }
}

static void a_producer_may_pause_a_job_and_no_queue(void **state)
{
    g_autoptr(redisContext) client = client_as(*state, "only-produce");

    say(client, "ENQUEUE q x ID ID");
    assert_string_equal(say(client, "PAUSE q ID ID"), "OK");
    assert_string_equal(say(client, "RESUME q ID ID"), "OK");
    assert_contains(say(client, "PAUSE q GROUP ID"), "-NOPERM");
    assert_contains(say(client, "RESUME q"), "command without ID");
}

static void no_other_queue_can_be_reached(void **state)
{
    g_autoptr(redisContext) admin = client_of(*state);
    g_autoptr(redisContext) client = client_as(*state, "narrow");
    static const char *const requests[] = {
        "TAKE own:a OR other",
        "BTAKE own:a OR own:b OR other",
        "ENQUEUE own:a x PARENT other far",
        "JOBLOAD own:a id k payload x parent-queue other parent-id far",
        "CHILDREN own:a mid",
        "SKIPFAILED own:a mid",
        "RETRY own:a top CHILDREN",
        "CANCEL own:a top CHILDREN"};

    say(admin, "ENQUEUE own:a x ID top");
    say(admin, "ENQUEUE own:a x ID mid PARENT own:a top");
    say(admin, "ENQUEUE other x ID far PARENT own:a mid");
    say_many(admin, 3000, "ENQUEUE own:b %d PARENT own:a top");

    g_autofree char *receipt = take_receipt(admin, "TAKE other");

    say(admin, "NACK other %s DEAD", receipt);

    int64_t batches = info_number(admin, "log_batches");

    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        assert_contains(say(client, requests[i]), "-NOPERM");
    assert_int_equal(info_number(admin, "log_batches"), batches);
    assert_string_equal(say(client, "QUEUES"), "[own:a own:b]");
    say(admin, "CANCEL other far");
    assert_string_equal(say(client, "CANCEL own:a top CHILDREN"), "delayed");
    assert_string_equal(say(admin, "DBSIZE"), "0");
}

static char *http_as(const char *user, const struct route *route, const char *query,
                     const char *body)
{
    g_autofree char *pair = g_strconcat(user, ":pw", NULL);
    g_autofree char *login = g_base64_encode((guchar *)pair, strlen(pair));
    g_autofree char *request = g_strdup_printf(
        "%s %s%s HTTP/1.0\r\nAuthorization: Basic %s\r\nSec-Fetch-Site: same-origin\r\n"
        "Content-Length: %zu\r\n\r\n%s",
        route->is_post ? "POST" : "GET", route->path, query, login, strlen(body), body);
    int socket = wire_connect(http_port);

    wire_send(socket, bytes_of(request));
    return wire_receive_all(socket);
}

static bool shows_secret(const char *user, enum route_id id, const char *query)
{
    g_autofree char *answer =
        http_as(user, &routes[id], query, routes[id].is_post ? "PEEK secret-queue\r\n" : "");

    return strstr(answer, "secret-") && !strstr(answer, "NOPERM");
}

static void each_route_shows_a_queue_only_to_who_may_read_it(void **state)
{
    static const bool shows_queues[ROUTES] = {[ROUTE_COMMANDS] = true,
                                              [ROUTE_OVERVIEW] = true,
                                              [ROUTE_GROUPS] = true,
                                              [ROUTE_METRICS] = true};
    g_autoptr(redisContext) admin = client_of(*state);
    const char *query = "?queue=secret-queue";

    say(admin, "ENQUEUE secret-queue x ID secret-id GROUP secret-group EVERY 1h");
    for (enum route_id id = 0; id < ROUTES; id++) {
        g_autofree char *stranger = http_as("gone", &routes[id], query, "");

        assert_contains(stranger, id == ROUTE_HEALTH ? " 200 " : " 401 ");
        for (size_t i = 0; i < G_N_ELEMENTS(categories); i++) {
            g_autofree char *only = g_strconcat("only-", categories[i].name, NULL);
            g_autofree char *all_but = g_strconcat("all-but-", categories[i].name, NULL);
            bool is_read = strcmp(categories[i].name, "read") == 0;

            assert_int_equal(shows_secret(only, id, query), shows_queues[id] && is_read);
            assert_int_equal(shows_secret(all_but, id, query), shows_queues[id] && !is_read);
        }
        assert_false(shows_secret("narrow", id, query));
        assert_false(shows_secret("nothing", id, query));
    }
}

static void the_dashboard_learns_what_its_user_may_do(void **state)
{
    g_autofree char *user = http_as("only-produce", &routes[ROUTE_USER], "", "");
    g_autofree char *purge = http_as("only-read", &routes[ROUTE_COMMANDS], "", "PURGE q ALL\r\n");

    (void)state;
    assert_contains(user, "\r\nonly-produce\r\n");
    assert_contains(user, "\r\nENQUEUE\r\n");
    assert_contains(user, "\r\nPAUSE ID\r\n");
    assert_null(strstr(user, "\r\nPAUSE\r\n"));
    assert_contains(purge, "-NOPERM");
}

#define rights_test(function) cmocka_unit_test_setup_teardown(function, start, server_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        rights_test(each_command_has_a_category_and_needs_it),
        rights_test(each_command_needs_its_queue),
        rights_test(a_producer_may_pause_a_job_and_no_queue),
        rights_test(no_other_queue_can_be_reached),
        rights_test(each_route_shows_a_queue_only_to_who_may_read_it),
        rights_test(the_dashboard_learns_what_its_user_may_do),
    };

    return RUN_TESTS(tests);
}
