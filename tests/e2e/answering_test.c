/* A worker that cannot answer does not take. */
#include "support/library.h"

#include <event2/event.h>
#include <signal.h>

/* An executor or a consumer, whose answers need a second connection. */
struct worker {
    redisContext *admin;
    delayq_executor *executor;
    struct event_base *base;
    delayq_async *async;
    delayq_consumer *consumer;
    _Atomic int runs;
    _Atomic int complaints;
    _Atomic bool held;
    char complaint[512]; /* the first */
};

static void note_trouble(const char *message, void *context)
{
    struct worker *worker = context;

    if (worker->complaints == 0)
        g_strlcpy(worker->complaint, message, sizeof worker->complaint);
    worker->complaints++;
}

static int count_run(delayq_run *run, void *context)
{
    struct worker *worker = context;

    worker->runs++;
    while (worker->held && !delayq_run_sleep(run, 1))
        continue;
    return 0;
}

static void count_job(delayq_consumer *consumer, delayq_delivery *delivery, const char *error,
                      void *context)
{
    struct worker *worker = context;

    if (delivery) {
        worker->runs++;
        assert_ok(delayq_consumer_ack(consumer, delivery, ABSENT, NULL, NULL));
    } else {
        note_trouble(error, worker);
    }
}

static void worker_free(struct worker *worker)
{
    delayq_executor_free(worker->executor);
    delayq_consumer_free(worker->consumer);
    delayq_async_free(worker->async);
    event_base_free(worker->base);
    redisFree(worker->admin);
    g_free(worker);
}

typedef struct worker test_worker;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(test_worker, worker_free)

static struct worker *worker_new(struct server *server, bool asynchronous, const char *maxclients)
{
    struct worker *worker = g_new0(struct worker, 1);
    g_autofree char *url = library_url(server);
    g_autoptr(delayq_client) client = NULL;
    delayq_client_options quick = DELAYQ_CLIENT_OPTIONS_INIT;
    delayq_executor_options options = DELAYQ_EXECUTOR_OPTIONS_INIT;

    quick.retry_ms = 100;
    options.threads = 2;
    options.on_trouble = note_trouble;
    worker->base = event_base_new();

    /* The client is made while nothing listens, so that it uses up no connection. */
    assert_int_equal(delayq_connect(url, &quick, &client), DELAYQ_E_CONNECTION);
    worker->admin = client_start(server, NULL);
    await_info(worker->admin, "connected_clients", 1);
    assert_string_equal(say(worker->admin, "CONFIG SET maxclients %s", maxclients), "OK");
    if (asynchronous) {
        assert_ok(delayq_async_new(worker->base, url, &quick, &worker->async));
        assert_ok(
            delayq_consumer_new(worker->async, Q, NULL, 1, count_job, worker, &worker->consumer));
    } else {
        assert_ok(delayq_executor_start(client, Q, count_run, worker, &options, &worker->executor));
    }
    return worker;
}

static void let_work(struct worker *worker, int ms)
{
    event_base_loopexit(worker->base, &(struct timeval){.tv_usec = ms * 1000});
    event_base_dispatch(worker->base);
}

static void work_until_info(struct worker *worker, const char *field, int64_t value)
{
    for (int tries = 0; tries < 2000 && info_number(worker->admin, field) != value; tries++)
        let_work(worker, 5);
    assert_int_equal(info_number(worker->admin, field), value);
}

/* Closes the worker's connection that is not waiting for a job. */
static void cut_off_answers(struct worker *worker)
{
    int64_t own_id = g_ascii_strtoll(say(worker->admin, "CLIENT ID"), NULL, 10);
    g_auto(GStrv) lines = g_strsplit(say(worker->admin, "CLIENT LIST"), "\n", -1);

    for (char **line = lines; *line; line++) {
        int64_t id = g_str_has_prefix(*line, "id=") ? g_ascii_strtoll(*line + 3, NULL, 10) : own_id;

        if (id != own_id && !strstr(*line, "cmd=btake"))
            assert_string_equal(say(worker->admin, "CLIENT KILL ID %d", (int)id), "1");
    }
}

/* The job is left alone, with the cause told, until the command mends that. */
static void assert_holds_off(struct worker *worker, const char *cause, const char *setting,
                             const char *value)
{
    say(worker->admin, "ENQUEUE q x ID k KEEP 1h");
    for (int tries = 0; tries < 2000 && worker->complaints == 0; tries++)
        let_work(worker, 5);
    let_work(worker, 300);
    assert_int_equal(worker->runs, 0);
    assert_contains(say(worker->admin, "JOB q k"), "state ready");
    assert_contains(say(worker->admin, "JOB q k"), "attempt 0 error nil");
    assert_true(worker->complaints > 0);
    assert_contains(worker->complaint, cause);

    assert_string_equal(say(worker->admin, "CONFIG SET %s %s", setting, value), "OK");
    work_until_info(worker, "jobs_done", 1);
    assert_int_equal(worker->runs, 1);
    if (worker->executor)
        assert_int_equal(worker->complaints, 1);
}

static void goes_on_under_a_new_password(struct server *server, bool asynchronous)
{
    g_autoptr(test_worker) worker = worker_new(server, asynchronous, "10");

    work_until_info(worker, "blocked_clients", 1);
    say(worker->admin, "CONFIG SET requirepass secret");
    say(worker->admin, "ENQUEUE q x KEEP 1h");
    work_until_info(worker, "jobs_done", 1);
    assert_int_equal(worker->runs, 1);
    assert_int_equal(worker->complaints, 0);
}

static void holds_off_without_the_password(struct server *server, bool asynchronous)
{
    g_autoptr(test_worker) worker = worker_new(server, asynchronous, "10");

    work_until_info(worker, "blocked_clients", 1);
    say(worker->admin, "CONFIG SET requirepass secret");
    cut_off_answers(worker);
    assert_holds_off(worker, "NOAUTH", "requirepass", "");
}

static void holds_off_with_one_connection(struct server *server, bool asynchronous)
{
    g_autoptr(test_worker) worker = worker_new(server, asynchronous, "2");

    assert_holds_off(worker, "max number of clients", "maxclients", "3");
}

#define FOR_BOTH_WORKERS(scenario)                                                                 \
    static void an_executor_##scenario(void **state)                                               \
    {                                                                                              \
        scenario(*state, false);                                                                   \
    }                                                                                              \
    static void a_consumer_##scenario(void **state)                                                \
    {                                                                                              \
        scenario(*state, true);                                                                    \
    }

FOR_BOTH_WORKERS(goes_on_under_a_new_password)
FOR_BOTH_WORKERS(holds_off_without_the_password)
FOR_BOTH_WORKERS(holds_off_with_one_connection)

static void an_executors_last_connection_is_for_answers(void **state)
{
    g_autoptr(test_worker) worker = worker_new(*state, false, "10");

    worker->held = true;
    say(worker->admin, "ENQUEUE q x KEEP 1h");
    await_info(worker->admin, "jobs_leased", 1);
    while (worker->runs == 0)
        g_usleep(1000);
    await_info(worker->admin, "blocked_clients", 1);
    say(worker->admin, "CONFIG SET maxclients 2");
    cut_off_answers(worker);
    worker->held = false;
    work_until_info(worker, "jobs_done", 1);
    assert_int_equal(worker->runs, 1);
}

static void a_consumer_can_be_freed_before_it_has_connected(void **state)
{
    g_autoptr(test_worker) worker = worker_new(*state, true, "10");

    say(worker->admin, "ENQUEUE q x");
    kill(((struct server *)*state)->pid, SIGSTOP);
    let_work(worker, 20);
    delayq_consumer_free(g_steal_pointer(&worker->consumer));
    kill(((struct server *)*state)->pid, SIGCONT);
    let_work(worker, 100);
    assert_int_equal(worker->runs, 0);
    assert_int_equal(info_number(worker->admin, "jobs_ready"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(an_executor_goes_on_under_a_new_password),
        server_test(a_consumer_goes_on_under_a_new_password),
        server_test(an_executor_holds_off_without_the_password),
        server_test(a_consumer_holds_off_without_the_password),
        server_test(an_executor_holds_off_with_one_connection),
        server_test(a_consumer_holds_off_with_one_connection),
        server_test(an_executors_last_connection_is_for_answers),
        server_test(a_consumer_can_be_freed_before_it_has_connected),
    };

    return RUN_TESTS(tests);
}
