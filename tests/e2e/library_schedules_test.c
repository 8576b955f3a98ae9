/* libdelayq's ways to be due, job pauses, history, progress and releases. */
#include "support/library.h"

#include <event2/event.h>

#define T 1798761600000
#define TEST_CLOCK FLAGS("--test-clock", "1798761600000")

static const int64_t waits_ms[] = {60000, DELAYQ_ZERO, 1500};

static delayq_job_options named_k(void)
{
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;

    options.id = K;
    options.replace = true;
    return options;
}

static void expect_job(const struct server *server, const char *const *texts)
{
    for (; *texts; texts++)
        await_job(server, "k", *texts);
}

static void expect_last_outcome(delayq_client *client, size_t count, const char *outcome)
{
    g_autoptr(delayq_reply) all = NULL;
    g_autoptr(delayq_reply) last = NULL;

    assert_ok(delayq_history(client, Q, K, 0, &all));
    assert_int_equal(delayq_reply_count(all), count);
    assert_ok(delayq_history(client, Q, K, 1, &last));
    assert_int_equal(delayq_reply_count(last), 1);
    assert_string_equal(
        delayq_reply_text(delayq_reply_field(delayq_reply_item(last, 0), "outcome")).data, outcome);
}

static void options_reach_the_job(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    delayq_job_options options = named_k();

    options.delay_ms = 1000;
    options.maxwait_ms = 5000;
    options.spread_ms = 300;
    options.history = DELAYQ_ZERO;
    options.paused = true;
    options.backoff_steps_ms = waits_ms;
    options.backoff_step_count = G_N_ELEMENTS(waits_ms);
    assert_ok(delayq_enqueue(client, Q, X, &options, NULL));
    expect_job(*state,
               FLAGS("maxwait 5000", "spread 300", "history 0", "paused 1", "1m,0,1s500ms"));

    options = named_k();
    options.calendar = "1mo";
    options.at_ms = T + 1000;
    options.zone = "Europe/Berlin";
    assert_ok(delayq_enqueue(client, Q, X, &options, NULL));
    await_job(*state, "k", "calendar 1mo");
}

static void a_queue_takes_a_list_of_waits_up_to_the_limit(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_reply) stat = NULL;
    delayq_queue_options options = DELAYQ_QUEUE_OPTIONS_INIT;
    int64_t too_many_ms[320] = {0};

    options.history = 3;
    options.backoff_steps_ms = waits_ms;
    options.backoff_step_count = 2;
    assert_ok(delayq_queue_set(client, Q, &options));
    assert_ok(delayq_queue_stat(client, Q, &stat));
    assert_int_equal(delayq_reply_number(delayq_reply_field(stat, "history")), 3);
    assert_string_equal(delayq_reply_text(delayq_reply_field(stat, "backoff-steps")).data, "1m,0");
    options.backoff_steps_ms = too_many_ms;
    options.backoff_step_count = G_N_ELEMENTS(too_many_ms);
    assert_int_equal(delayq_queue_set(client, Q, &options), DELAYQ_E_INVALID);
    assert_contains(delayq_error(client), "32");
}

static void a_paused_job_runs_on_request_and_is_released(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_delivery) delivery = NULL;
    delayq_job_options job = named_k();
    delayq_pause_options pause = DELAYQ_PAUSE_OPTIONS_INIT;
    delayq_nack_options nack = DELAYQ_NACK_OPTIONS_INIT;

    pause.id = K;
    assert_int_equal(delayq_pause_with(client, Q, &pause), DELAYQ_E_NOJOB);
    assert_int_equal(delayq_run_now(client, Q, K), DELAYQ_E_NOJOB);
    assert_int_equal(delayq_history(client, Q, K, 0, NULL), DELAYQ_E_NOJOB);
    assert_ok(delayq_enqueue(client, Q, X, &job, NULL));
    assert_ok(delayq_pause_with(client, Q, &pause));
    assert_int_equal(delayq_poll(client, Q, NULL, &delivery), DELAYQ_NONE);
    assert_ok(delayq_run_now(client, Q, K));
    assert_int_equal(delayq_run_now(client, Q, K), DELAYQ_NONE);
    assert_ok(delayq_poll(client, Q, NULL, &delivery));
    nack.release = true;
    assert_ok(delayq_nack(client, Q, delayq_delivery_receipt(delivery), &nack));
    expect_last_outcome(client, 1, "released");
    assert_ok(delayq_resume_with(client, Q, &pause));
    await_job(*state, "k", "paused 0");
}

static void stop_loop(delayq_status status, const delayq_reply *reply, const char *error,
                      void *base)
{
    (void)reply;
    (void)error;
    assert_ok(status);
    event_base_loopbreak(base);
}

static void every_way_to_extend_takes_progress(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_batch) batch = delayq_batch_new(client);
    g_autoptr(delayq_delivery) delivery = NULL;
    g_autofree char *url = library_url(*state);
    delayq_job_options job = named_k();
    delayq_extend_options options = DELAYQ_EXTEND_OPTIONS_INIT;
    struct event_base *base = event_base_new();
    delayq_async *async;

    assert_ok(delayq_enqueue(client, Q, X, &job, NULL));
    assert_ok(delayq_poll(client, Q, NULL, &delivery));

    delayq_bytes receipt = delayq_delivery_receipt(delivery);

    options.lease_ms = 7;
    options.progress = delayq_str("one");
    assert_ok(delayq_extend_with(client, Q, receipt, &options));
    expect_job(*state, FLAGS("progress one", "lease-until 1798761600007"));
    options.progress = delayq_str("two");
    delayq_batch_extend_with(batch, Q, receipt, &options);
    assert_ok(delayq_batch_run(batch));
    await_job(*state, "k", "progress two");
    options.progress = delayq_str("three");
    assert_ok(delayq_async_new(base, url, NULL, &async));
    assert_ok(delayq_async_extend_with(async, Q, receipt, &options, stop_loop, base));
    event_base_dispatch(base);
    await_job(*state, "k", "progress three");
    delayq_async_free(async);
    event_base_free(base);
}

/* The first attempt fails half way. The next goes on from there, until it is stopped. */
static int resume_work(delayq_run *run, void *context)
{
    g_autoptr(delayq_reply) job = NULL;

    (void)context;
    if (delayq_run_job(run, &job) != DELAYQ_OK)
        return 1;

    const char *progress = delayq_reply_text(delayq_reply_field(job, "progress")).data;
    g_autofree char *further = g_strconcat(progress ? progress : "", "step", NULL);

    if (delayq_run_save_progress(run, delayq_str(further)) == DELAYQ_OK && progress)
        delayq_run_sleep(run, 600000);
    return 1;
}

static void a_handler_goes_on_from_its_progress_and_is_released(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_executor) executor = NULL;
    delayq_job_options job = named_k();

    job.backoff_ms = DELAYQ_ZERO;
    assert_ok(delayq_enqueue(client, Q, X, &job, NULL));
    assert_ok(delayq_executor_start(client, Q, resume_work, NULL, NULL, &executor));
    await_job(*state, "k", "progress stepstep");
    delayq_executor_shutdown_now(executor);
    assert_true(delayq_executor_await_termination(executor, DELAYQ_FOREVER));
    expect_last_outcome(client, 2, "released");
    expect_job(*state, FLAGS("state ready", "attempt 1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(options_reach_the_job),
        server_test(a_queue_takes_a_list_of_waits_up_to_the_limit),
        server_test(a_paused_job_runs_on_request_and_is_released),
        server_test(every_way_to_extend_takes_progress),
        server_test(a_handler_goes_on_from_its_progress_and_is_released),
    };

    return RUN_TESTS(tests);
}
