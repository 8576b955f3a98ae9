/* Logging in, changing the users while the server runs, and what is logged of who did what. */
#include "support/client.h"

#include <signal.h>

#define ADMIN "user admin on >pw ~* +@all\n"

static char *write_users(const struct server *server, const char *users)
{
    char *path = g_build_filename(server->home, "users.acl", NULL);

    require(g_file_set_contents(path, users, -1, NULL));
    return path;
}

static redisContext *client_as(const struct server *server, const char *user)
{
    redisContext *client = client_of(server);

    assert_string_equal(say(client, "AUTH %s pw", user), "OK");
    return client;
}

static redisContext *start_with(struct server *server, const char *users, const char *requirepass)
{
    g_autofree char *path = write_users(server, users);

    require(server_start(server, FLAGS("--aclfile", path, "--requirepass", requirepass)));
    return client_as(server, "admin");
}

static const char *load(const struct server *server, redisContext *admin, const char *users)
{
    g_free(write_users(server, users));
    return say(admin, "ACL LOAD");
}

static void with_a_file_alone_default_is_off(void **state)
{
    g_autoptr(redisContext) admin = start_with(*state, ADMIN "user w on >old >new\n", "");
    g_autoptr(redisContext) client = client_of(*state);

    assert_contains(say(client, "PING"), "-NOAUTH");
    assert_contains(say(client, "AUTH anything"), "-WRONGPASS");
    assert_contains(say(client, "AUTH w pw"), "-WRONGPASS");
    assert_string_equal(say(client, "AUTH w old"), "OK");
    assert_contains(say(client, "HELLO 2 AUTH w new"), "server delayq");
    assert_string_equal(say(client, "ACL WHOAMI"), "w");
    assert_contains(say(admin, "CLIENT LIST"), " user=w ");
    assert_string_equal(say(admin, "ACL USERS"), "[admin default w]");
    assert_string_equal(say(client, "RESET"), "RESET");
    assert_contains(say(client, "ACL WHOAMI"), "-NOAUTH");
    say(client, "AUTH w new");
    assert_string_equal(say(admin, "CLIENT KILL USER w"), "1");
}

static void requirepass_is_a_password_of_default(void **state)
{
    g_autoptr(redisContext) admin = start_with(*state, ADMIN, "both");
    g_autoptr(redisContext) client = client_of(*state);

    assert_string_equal(say(client, "AUTH both"), "OK");
    assert_string_equal(say(client, "QDEL q"), "0");
    assert_string_equal(load(*state, admin, ADMIN "user default on nopass ~* +@read"), "OK");
    assert_contains(say(client, "QDEL q"), "-NOPERM");
    assert_contains(say(client, "AUTH other"), "-WRONGPASS");
    assert_string_equal(say(admin, "CONFIG SET requirepass other"), "OK");
    assert_string_equal(say(client, "AUTH other"), "OK");
}

static void a_bad_file_stops_the_start_and_changes_nothing_later(void **state)
{
    g_autofree char *path = write_users(*state, ADMIN "\nuser w on +get\n");

    assert_false(server_start(*state, FLAGS("--aclfile", path)));

    g_autofree char *output = server_output(*state);
    g_autoptr(redisContext) admin = start_with(*state, ADMIN, "");

    assert_contains(output, "users.acl:3: '+get' names no command");
    assert_contains(load(*state, admin, "user new on nopass\nuser admin of"), "users.acl:2: ");
    assert_string_equal(say(admin, "ACL USERS"), "[admin default]");
}

static void check_that_new_rights_hold(void **state, const char *patterns_before)
{
    g_autofree char *users = g_strdup_printf(
        ADMIN "user w on >pw %s +@consume +@produce\nuser off on >pw\nuser gone on >pw\n",
        patterns_before);
    g_autoptr(redisContext) admin = start_with(*state, users, "");
    g_autoptr(redisContext) loses = client_as(*state, "w");
    g_autoptr(redisContext) keeps = client_as(*state, "w");
    g_autoptr(redisContext) watches = client_as(*state, "w");
    g_autoptr(redisContext) in_multi = client_as(*state, "w");
    g_autoptr(redisContext) off = client_as(*state, "off");
    g_autoptr(redisContext) gone = client_as(*state, "gone");

    say(admin, "ENQUEUE a x ID k DELAY 1h KEEP 1h");
    send_only(loses, "BTAKE a OR b");
    send_only(keeps, "BTAKE a");
    send_only(watches, "BRESULT a k");
    await_info(admin, "blocked_clients", 3);
    say(in_multi, "MULTI");
    say(in_multi, "ENQUEUE a x");
    assert_string_equal(say(in_multi, "TAKE b"), "QUEUED");
    assert_string_equal(
        load(*state, admin, ADMIN "user w on >changed ~a +@consume +enqueue\nuser off off >pw"),
        "OK");
    assert_contains(hear(loses), "-NOPERM");
    assert_contains(hear(watches), "-NOPERM");
    assert_contains(say(in_multi, "EXEC"), "-EXECABORT");
    assert_string_equal(say(admin, "DBSIZE"), "1");
    assert_string_equal(say(off, "PING"), "closed");
    assert_string_equal(say(gone, "PING"), "closed");
    say(loses, "ENQUEUE a still ID served");
    assert_contains(hear(keeps), "[a served still ");
}

static void new_rights_hold_at_once(void **state)
{
    check_that_new_rights_hold(state, "~*");
}

static void a_pattern_that_was_in_use_is_lost_at_once(void **state)
{
    check_that_new_rights_hold(state, "~a ~b");
}

static void refusals_are_listed(void **state)
{
    g_autoptr(redisContext) admin = start_with(*state, ADMIN "user w on >pw ~a +take", "");
    g_autoptr(redisContext) client = client_as(*state, "w");

    say(client, "TAKE b");
    say(client, "TAKE b");
    assert_contains(say(admin, "ACL LOG"),
                    "[[count 2 reason key context toplevel object b username w age-seconds ");
    say(client, "MULTI");
    say(client, "CONFIG GET x");
    assert_contains(say(admin, "ACL LOG 1"), "reason command context multi object config|get ");
    say(admin, "AUTH w wrong");
    assert_contains(say(admin, "ACL LOG 1"),
                    "reason auth context toplevel object AUTH username w ");
    assert_string_equal(say(admin, "ACL LOG RESET"), "OK");
    assert_string_equal(say(admin, "ACL LOG"), "[]");
}

static size_t count_in(const char *text, const char *part)
{
    g_auto(GStrv) pieces = g_strsplit(text, part, 0);

    return g_strv_length(pieces) - 1;
}

static void changes_and_failed_logins_are_logged_without_secrets(void **state)
{
    g_autoptr(redisContext) admin = start_with(*state, ADMIN "user w on >hush-1", "");

    say(admin, "ENQUEUE q hush-2");
    say(admin, "JOBLOAD q payload hush-3 ID k result hush-4");
    say(admin, "CANCEL q nothing");
    say(admin, "MULTI");
    say(admin, "PAUSE q GROUP %s", "a\n\" b");
    say(admin, "EXEC");
    say(admin, "CONFIG SET maxclients 50 requirepass hush-5");
    say(admin, "AUTH w hush-6");
    say(admin, "AUTH hush-1 w");
    say(admin, "CONFIG GET maxclients");
    say_many(admin, 100, "ENQUEUE q x ID %d");
    say_many(admin, 100, "CANCEL q %d");
    say(admin, "PURGE q ALL");
    server_stop(*state, SIGTERM);

    g_autofree char *log = server_output(*state);

    assert_null(strstr(log, "hush"));
    assert_contains(log, "user 'admin' at 127.0.0.1:");
    assert_contains(log, " ran JOBLOAD q (redacted) ID k (redacted)\n");
    assert_contains(log, " ran PAUSE q GROUP \"a\\x0a\\x22 b\"\n");
    assert_contains(log, " ran CONFIG SET maxclients 50 requirepass (redacted)\n");
    assert_contains(log, " ran PURGE q ALL\n");
    assert_int_equal(count_in(log, " failed to log in\n"), 2);
    assert_int_equal(count_in(log, " ran CANCEL q "), 20);
    assert_contains(log, "user 'admin' ran CANCEL 80 more times");
    assert_int_equal(count_in(log, " ran "), 25);
}

static void a_name_cannot_pass_for_the_rest_of_a_line(void **state)
{
    g_autoptr(redisContext) admin = start_with(*state, ADMIN, "");

    say(admin, "AUTH %s x", "admin' at here ran QDEL q");
    server_stop(*state, SIGTERM);

    g_autofree char *log = server_output(*state);

    assert_contains(log, "user 'admin\\x27 at here ran QDEL q' at 127.0.0.1:");
}

static void a_slow_command_is_hidden_by_any_queue_that_it_names(void **state)
{
    g_autoptr(redisContext) admin = start_with(*state, ADMIN "user n on >pw ~own +@all", "");
    g_autoptr(redisContext) narrow = client_as(*state, "n");

    say(admin, "CONFIG SET slowlog-log-slower-than 0");
    say(admin, "SLOWLOG RESET");
    say(admin, "ENQUEUE other x ID far");
    say(admin, "TAKE own OR other");
    say(admin, "ENQUEUE own x PARENT other far");
    say(admin, "JOBLOAD own id k payload x parent-queue other parent-id far");
    say(admin, "QLEN own");
    assert_string_equal(say(narrow, "SLOWLOG LEN"), "2");
    assert_contains(say(narrow, "SLOWLOG GET -1"), "[QLEN own]");
    assert_null(strstr(say(narrow, "SLOWLOG GET -1"), "other"));
    assert_contains(say(admin, "SLOWLOG GET -1"), "[TAKE own OR other]");
}

static void slow_commands_are_listed_without_passwords(void **state)
{
    g_autoptr(redisContext) admin = start_with(*state, ADMIN "user n on >pw ~own +@all", "");
    g_autoptr(redisContext) narrow = client_as(*state, "n");

    say(admin, "CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 3");
    say(admin, "CLIENT SETNAME me");
    say(admin, "AUTH admin pw");
    say(admin, "ENQUEUE q %0130d", 0);
    assert_string_equal(say(admin, "SLOWLOG LEN"), "3");
    assert_contains(say(admin, "SLOWLOG GET -1"), " [AUTH (redacted) (redacted)] 127.0.0.1:");
    assert_contains(say(admin, "SLOWLOG GET"), "00... (2 more bytes)] 127.0.0.1:");
    say(admin, "QLEN q");
    assert_null(strstr(say(narrow, "SLOWLOG GET"), "QLEN"));
    say(admin, "CONFIG SET slowlog-log-slower-than -1");
    assert_string_equal(say(admin, "SLOWLOG RESET"), "OK");
    assert_string_equal(say(admin, "SLOWLOG GET"), "[]");
}

static void passwords_and_categories_can_be_asked_for(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);
    g_autofree char *password = g_strdup(say(client, "ACL GENPASS"));

    assert_int_equal(strspn(password, "0123456789abcdef"), 64);
    assert_string_not_equal(say(client, "ACL GENPASS"), password);
    assert_int_equal(strlen(say(client, "ACL GENPASS 5")), 2);
    assert_string_equal(say(client, "ACL CAT produce"),
                        "[enqueue bresult cancel reschedule pause resume]");
    assert_contains(say(client, "ACL CAT string"), "-ERR Unknown category");
    assert_string_equal(say(client, "ACL LIST"), "[user default on nopass ~* &* +@all]");
    assert_contains(say(client, "ACL LOAD"), "not configured to use an ACL file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(with_a_file_alone_default_is_off),
        server_test(requirepass_is_a_password_of_default),
        server_test(a_bad_file_stops_the_start_and_changes_nothing_later),
        server_test(new_rights_hold_at_once),
        server_test(a_pattern_that_was_in_use_is_lost_at_once),
        server_test(refusals_are_listed),
        server_test(changes_and_failed_logins_are_logged_without_secrets),
        server_test(a_name_cannot_pass_for_the_rest_of_a_line),
        server_test(a_slow_command_is_hidden_by_any_queue_that_it_names),
        server_test(slow_commands_are_listed_without_passwords),
        server_test(passwords_and_categories_can_be_asked_for),
    };

    return RUN_TESTS(tests);
}
