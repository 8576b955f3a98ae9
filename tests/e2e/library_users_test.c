/* libdelayq as a user with few rights, and with its password in a file. */
#include "support/library.h"

#include <event2/event.h>
#include <unistd.h>

struct login {
    struct server *server;
    char *url; /* of the user "w" */
    char *password_file;
    delayq_client_options options;
    redisContext *admin;
    delayq_client *client;
    GAsyncQueue *troubles;
};

static void write_file(const struct login *it, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(it->server->home, name, NULL);

    require(g_file_set_contents(path, text, -1, NULL));
}

static void set_rules(const struct login *it, const char *rules)
{
    g_autofree char *users =
        g_strconcat("user default on nopass ~* +@all\nuser w on ", rules, NULL);

    write_file(it, "users.acl", users);
    if (it->admin)
        assert_string_equal(say(it->admin, "ACL LOAD"), "OK");
}

static int login_setup(void **state)
{
    struct login *it = *state = g_new0(struct login, 1);

    it->server = server_new();
    it->url = g_strdup_printf("redis://w@127.0.0.1:%d", it->server->port);
    it->password_file = g_build_filename(it->server->home, "password", NULL);
    it->options = (delayq_client_options){sizeof it->options, .password_file = it->password_file};
    it->troubles = g_async_queue_new_full(g_free);
    write_file(it, "password", "pw\n");
    set_rules(it, ">pw ~q +@consume");

    g_autofree char *users = g_build_filename(it->server->home, "users.acl", NULL);

    it->admin = client_start(it->server, FLAGS("--aclfile", users));
    assert_ok(delayq_connect(it->url, &it->options, &it->client));
    return 0;
}

static int login_teardown(void **state)
{
    struct login *it = *state;

    delayq_close(it->client);
    redisFree(it->admin);
    server_free(it->server);
    g_async_queue_unref(it->troubles);
    g_free(it->password_file);
    g_free(it->url);
    g_free(it);
    return 0;
}

static void a_refusal_comes_with_its_cause(void **state)
{
    struct login *it = *state;
    g_autoptr(delayq_batch) batch = delayq_batch_new(it->client);

    assert_int_equal(delayq_enqueue(it->client, Q, X, NULL, NULL), DELAYQ_E_AUTH);
    assert_contains(delayq_error(it->client), "NOPERM User w ");
    delayq_batch_enqueue(batch, Q, X, NULL);
    assert_int_equal(delayq_batch_commit(batch), DELAYQ_E_AUTH);
    assert_contains(delayq_error(it->client), "NOPERM User w ");
}

static delayq_status reconnect(const struct login *it)
{
    say(it->admin, "CLIENT KILL USER w");
    await_info(it->admin, "connected_clients", 1);
    return delayq_job(it->client, Q, K, NULL);
}

static void the_file_is_read_for_each_connection(void **state)
{
    struct login *it = *state;

    set_rules(it, ">next ~q +@consume");
    assert_int_equal(reconnect(it), DELAYQ_E_AUTH);
    assert_contains(delayq_error(it->client), "WRONGPASS");
    require(unlink(it->password_file) == 0);
    assert_int_equal(reconnect(it), DELAYQ_E_AUTH);
    assert_contains(delayq_error(it->client), "cannot read the password file");
    write_file(it, "password", "next");
    assert_int_equal(reconnect(it), DELAYQ_NONE);
}

static void note_trouble(const char *message, void *context)
{
    g_async_queue_push(((struct login *)context)->troubles, g_strdup(message));
}

static delayq_executor *start_executor(struct login *it, delayq_handler *handler)
{
    delayq_executor_options options = {sizeof options, .lease_ms = 3000,
                                       .on_trouble = note_trouble};
    delayq_executor *executor;

    say(it->admin, "ENQUEUE q x ID k KEEP 1h");
    assert_ok(delayq_executor_start(it->client, Q, handler, it, &options, &executor));
    return executor;
}

static void await_trouble(const struct login *it, const char *text)
{
    g_autofree char *message = g_async_queue_timeout_pop(it->troubles, 30 * G_USEC_PER_SEC);

    assert_contains(message, text);
}

static int look_around(delayq_run *run, void *context)
{
    g_autoptr(delayq_reply) children = NULL;
    uint64_t cursor = 0;
    delayq_id group;

    (void)context;
    return delayq_run_group(run, &group) || delayq_run_save_progress(run, X) ||
           delayq_run_children(run, NULL, 10, false, &cursor, &children);
}

static void an_executor_needs_only_consume(void **state)
{
    struct login *it = *state;
    G_GNUC_UNUSED g_autoptr(delayq_executor) executor = start_executor(it, look_around);

    await_job(it->server, "k", "state done");
    assert_string_equal(say(it->admin, "ACL LOG"), "[]");
}

static int add_child(delayq_run *run, void *context)
{
    (void)context;
    delayq_run_add_child(run, Q, X, NULL);
    return 0;
}

static void children_need_enqueue_too(void **state)
{
    struct login *it = *state;
    G_GNUC_UNUSED g_autoptr(delayq_executor) executor = start_executor(it, add_child);

    await_job(it->server, "k", "its children were not added: NOPERM");
}

/* Runs until the executor has had something to tell. */
static int outlast_an_extension(delayq_run *run, void *context)
{
    while (g_async_queue_length(((struct login *)context)->troubles) <= 0 &&
           !delayq_run_sleep(run, 10))
        continue;
    return 0;
}

static void refused_extensions_and_answers_are_told(void **state)
{
    struct login *it = *state;

    set_rules(it, ">pw ~q +btake");

    g_autoptr(delayq_executor) executor = start_executor(it, outlast_an_extension);

    await_info(it->admin, "jobs_leased", 1);
    await_info(it->admin, "blocked_clients", 1);
    delayq_executor_shutdown_now(executor);
    assert_true(delayq_executor_await_termination(executor, DELAYQ_FOREVER));
    await_trouble(it, "a lease cannot be extended, so the job may run twice: NOPERM");
    await_trouble(it, "an answer was refused, so the job stays leased: NOPERM");
}

static void on_job(delayq_consumer *consumer, delayq_delivery *delivery, const char *error,
                   void *context)
{
    (void)consumer;
    note_trouble(delivery ? "a job" : error, context);
    delayq_delivery_free(delivery);
}

static void consume_once(struct login *it, delayq_bytes queue, const char *outcome)
{
    struct event_base *base = event_base_new();
    delayq_consumer *consumer;
    delayq_async *async;

    assert_ok(delayq_async_new(base, it->url, &it->options, &async));
    assert_ok(delayq_consumer_new(async, queue, NULL, 1, on_job, it, &consumer));
    while (g_async_queue_length(it->troubles) == 0)
        event_base_loop(base, EVLOOP_ONCE);
    await_trouble(it, outcome);
    delayq_consumer_free(consumer);
    delayq_async_free(async);
    event_base_free(base);
}

static void a_consumer_on_a_loop_needs_only_consume(void **state)
{
    struct login *it = *state;

    say(it->admin, "ENQUEUE q x");
    consume_once(it, Q, "a job");
    assert_string_equal(say(it->admin, "ACL LOG"), "[]");
    consume_once(it, K, "NOPERM User w has no permissions to access the 'k' queue");
}

#define login_test(function) cmocka_unit_test_setup_teardown(function, login_setup, login_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        login_test(a_refusal_comes_with_its_cause),
        login_test(the_file_is_read_for_each_connection),
        login_test(an_executor_needs_only_consume),
        login_test(children_need_enqueue_too),
        login_test(refused_extensions_and_answers_are_told),
        login_test(a_consumer_on_a_loop_needs_only_consume),
    };

    return RUN_TESTS(tests);
}
