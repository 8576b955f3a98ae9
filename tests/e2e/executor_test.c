/* libdelayq's executor, and its asynchronous side. */
#include "support/library.h"

#include <event2/event.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    JOBS = 10000,
    PERIODIC = 4
};

struct ledger {
    _Atomic int runs[JOBS];
    _Atomic int distinct;
    _Atomic int inside[PERIODIC];
    _Atomic int periodic_runs;
    _Atomic int overlaps;
    _Atomic int blocked;
    _Atomic int cancelled;
};

/* The payload says what to do. */
static int handle(delayq_run *run, void *context)
{
    struct ledger *ledger = context;
    const char *payload = delayq_delivery_payload(delayq_run_delivery(run)).data;
    int64_t number = g_ascii_strtoll(payload + 1, NULL, 10);

    if (payload[0] == 'n') {
        ledger->distinct += ledger->runs[number]++ == 0;
        g_usleep(300);
    } else if (payload[0] == 'p') {
        ledger->overlaps += ledger->inside[number]++ > 0;
        g_usleep(20000);
        ledger->inside[number]--;
        ledger->periodic_runs++;
    } else if (payload[0] == 's') {
        ledger->blocked++;
        ledger->cancelled += delayq_run_sleep(run, number);
    }
    delayq_run_set_result(run, delayq_str(payload));
    delayq_run_set_error(run, delayq_str("as asked"));
    delayq_run_set_retry(run, DELAYQ_FOREVER);
    return payload[0] == 'f' || delayq_run_is_cancelled(run);
}

static delayq_executor *start_executor(delayq_client *client, struct ledger *ledger, size_t threads,
                                       int64_t lease_ms)
{
    delayq_executor_options options = DELAYQ_EXECUTOR_OPTIONS_INIT;
    delayq_executor *executor;

    options.threads = threads;
    options.lease_ms = lease_ms;
    assert_ok(delayq_executor_start(client, Q, handle, ledger, &options, &executor));
    return executor;
}

static void await_count(_Atomic int *count, int least)
{
    for (int tries = 0; tries < 60000 && *count < least; tries++)
        g_usleep(1000);
    assert_true(*count >= least);
}

static void every_job_runs_and_none_overlaps_itself_through_two_kills(void **state)
{
    g_autofree struct ledger *ledger = g_new0(struct ledger, 1);
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(redisContext) producer = client_of(*state);

    say_many(producer, PERIODIC, "ENQUEUE q p%d ID p%d EVERY 5ms PRIORITY 1 BACKOFF 0");
    say_many(producer, JOBS, "ENQUEUE q n%d BACKOFF 0");

    g_autoptr(delayq_executor) executor = start_executor(client, ledger, 8, 2000);

    for (int kill = 1; kill <= 2; kill++) {
        await_count(&ledger->distinct, kill * JOBS / 4);
        server_stop(*state, SIGKILL);
        assert_true(ledger->distinct < JOBS);
        require(server_start(*state, NULL));
    }
    await_count(&ledger->distinct, JOBS);
    await_count(&ledger->periodic_runs, ledger->periodic_runs + 2 * PERIODIC);
    delayq_executor_shutdown(executor);
    assert_true(delayq_executor_await_termination(executor, DELAYQ_FOREVER));
    assert_int_equal(ledger->overlaps, 0);
}

static void a_slow_or_failing_job_holds_up_no_other(void **state)
{
    g_autofree struct ledger *ledger = g_new0(struct ledger, 1);
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(redisContext) producer = client_of(*state);
    g_autoptr(delayq_executor) executor = start_executor(client, ledger, 2, 900);

    say(producer, "ENQUEUE q s600000 ID slow");
    say(producer, "ENQUEUE q f ID failing");
    say_many(producer, 500, "ENQUEUE q n%d ID %d KEEP 1h");
    await_job(*state, "499", "state done payload n499");
    await_job(*state, "499", "result n499");
    await_job(*state, "failing", "state dead");
    await_job(*state, "failing", "attempt 1 error as asked");

    /* Its lease is kept alive for longer than its length, until the job is cancelled. */
    g_usleep(1200000);
    await_job(*state, "slow", "attempt 1 error nil");
    assert_string_equal(say(producer, "CANCEL q slow"), "leased");
    await_count(&ledger->cancelled, 1);
    assert_false(delayq_executor_await_termination(executor, 0));
}

static void jobs_taken_ahead_are_handed_back_when_no_thread_is_free(void **state)
{
    g_autofree struct ledger *ledger = g_new0(struct ledger, 1);
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(redisContext) producer = client_of(*state);

    say_many(producer, 500, "ENQUEUE q quick");
    say(producer, "ENQUEUE q s600000");
    say_many(producer, 500, "ENQUEUE q quick");

    g_autoptr(delayq_executor) executor = start_executor(client, ledger, 1, 0);

    await_count(&ledger->blocked, 1);
    await_info(producer, "jobs_ready", 500);
    assert_int_equal(info_number(producer, "total_failed"), 0);
    delayq_executor_shutdown_now(executor);
}

static void shutdown_finishes_and_shutdown_now_hands_back(void **state)
{
    g_autofree struct ledger *ledger = g_new0(struct ledger, 1);
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(redisContext) producer = client_of(*state);
    g_autoptr(delayq_executor) executor = start_executor(client, ledger, 3, 0);

    say(producer, "ENQUEUE q s300 ID short KEEP 1h");
    say(producer, "ENQUEUE q s600000 ID long");
    await_count(&ledger->blocked, 2);
    delayq_executor_shutdown(executor);
    await_info(producer, "blocked_clients", 0);
    say(producer, "ENQUEUE q quick ID late");
    await_job(*state, "short", "state done");
    assert_false(delayq_executor_await_termination(executor, 10));
    delayq_executor_shutdown_now(executor);
    assert_true(delayq_executor_await_termination(executor, DELAYQ_FOREVER));
    assert_contains(say(producer, "JOB q long"), "state ready");
    assert_contains(say(producer, "JOB q long"), "attempt 0 error nil");
    assert_contains(say(producer, "JOB q late"), "state ready");
}

static void shutdown_does_not_wait_for_a_frozen_server(void **state)
{
    struct server *server = *state;
    g_autofree char *url = library_url(server);
    g_autoptr(delayq_client) client = NULL;
    delayq_client_options options = DELAYQ_CLIENT_OPTIONS_INIT;

    require(server_start(server, NULL));
    options.connect_timeout_ms = 300;
    delayq_connect(url, &options, &client);

    g_autoptr(redisContext) observer = client_of(server);
    g_autoptr(delayq_executor) executor = start_executor(client, NULL, 1, 0);

    await_info(observer, "blocked_clients", 1);
    kill(server->pid, SIGSTOP);
    delayq_executor_shutdown(executor);

    bool terminated = delayq_executor_await_termination(executor, 20000);

    kill(server->pid, SIGCONT);
    assert_true(terminated);
}

static int check_signals(delayq_run *run, void *context)
{
    sigset_t blocked;

    (void)run;
    (void)context;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return !sigismember(&blocked, SIGTERM) || sigismember(&blocked, SIGSEGV);
}

static void a_handlers_faults_are_not_blocked(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(redisContext) producer = client_of(*state);
    g_autoptr(delayq_executor) executor = NULL;

    assert_ok(delayq_executor_start(client, Q, check_signals, NULL, NULL, &executor));
    say(producer, "ENQUEUE q x ID k KEEP 1h");
    await_job(*state, "k", "state done");
}

struct loop_test {
    struct event_base *base;
    struct server *server;
    delayq_async *async;
    delayq_consumer *consumer;
    int enqueued;
    int delivered;
    int acked;
    int refused;
};

static void on_enqueued(delayq_status status, const delayq_reply *reply, const char *error,
                        void *context)
{
    struct loop_test *test = context;

    test->enqueued += status == DELAYQ_NONE || delayq_reply_text(reply).size > 0;
    test->refused += status == DELAYQ_E_INVALID && strstr(error, "queue");
}

static void on_acked(delayq_status status, const delayq_reply *reply, const char *error,
                     void *context)
{
    struct loop_test *test = context;

    (void)reply;
    (void)error;
    test->acked += status >= DELAYQ_OK;
    if (test->acked == 200) {
        delayq_consumer_free(test->consumer);
        delayq_async_free(test->async);
    }
}

static void on_job(delayq_consumer *consumer, delayq_delivery *delivery, const char *error,
                   void *context)
{
    struct loop_test *test = context;

    require(delivery && !error);
    if (++test->delivered == 100) {
        server_stop(test->server, SIGKILL);
        server_spawn(test->server, NULL);
    }
    assert_ok(delayq_consumer_ack(consumer, delivery, ABSENT, on_acked, test));
}

static void the_asynchronous_side_outlives_a_restart(void **state)
{
    struct loop_test test = {.base = event_base_new(), .server = *state};
    g_autofree char *url = library_url(*state);
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;

    server_spawn(*state, NULL);
    assert_ok(delayq_async_new(test.base, url, NULL, &test.async));
    assert_ok(delayq_consumer_new(test.async, Q, NULL, 7, on_job, &test, &test.consumer));
    assert_ok(delayq_async_enqueue(test.async, delayq_str(""), X, NULL, on_enqueued, &test));
    for (int i = 0; i < 200; i++) {
        g_autofree char *id = g_strdup_printf("%d", i);

        options.id = delayq_str(id);
        options.keep_ms = 3600000;
        assert_ok(delayq_async_enqueue(test.async, Q, X, &options, on_enqueued, &test));
    }

    /* It ends when the last callback has freed everything. */
    event_base_dispatch(test.base);
    event_base_free(test.base);
    assert_int_equal(test.enqueued, 200);
    assert_int_equal(test.refused, 1);

    g_autoptr(redisContext) client = client_of(*state);

    assert_int_equal(info_number(client, "jobs_done"), 200);
}

static void on_status(delayq_status status, const delayq_reply *reply, const char *error,
                      void *context)
{
    (void)reply;
    (void)error;
    *(delayq_status *)context = status;
}

static void each_asynchronous_request_gets_its_time_to_reconnect(void **state)
{
    struct event_base *base = event_base_new();
    g_autofree char *url = library_url(*state);
    delayq_client_options options = DELAYQ_CLIENT_OPTIONS_INIT;
    delayq_async *async;

    options.retry_ms = 100;
    assert_ok(delayq_async_new(base, url, &options, &async));
    for (int i = 0; i < 2; i++) {
        int64_t start_us = g_get_monotonic_time();
        delayq_status status = DELAYQ_OK;

        assert_ok(delayq_async_enqueue(async, Q, X, NULL, on_status, &status));
        while (status == DELAYQ_OK)
            event_base_loop(base, EVLOOP_ONCE);
        assert_int_equal(status, DELAYQ_E_CONNECTION);
        assert_true(g_get_monotonic_time() - start_us >= 99000);
        event_base_dispatch(base);
        g_usleep(150000);
    }
    delayq_async_free(async);
    event_base_free(base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(every_job_runs_and_none_overlaps_itself_through_two_kills),
        server_test(a_slow_or_failing_job_holds_up_no_other),
        server_test(jobs_taken_ahead_are_handed_back_when_no_thread_is_free),
        server_test(shutdown_finishes_and_shutdown_now_hands_back),
        server_test(shutdown_does_not_wait_for_a_frozen_server),
        server_test(a_handlers_faults_are_not_blocked),
        server_test(the_asynchronous_side_outlives_a_restart),
        server_test(each_asynchronous_request_gets_its_time_to_reconnect),
    };

    return RUN_TESTS(tests);
}
