/* libdelayq's groups and timed pauses. */
#include "support/library.h"

#include <event2/event.h>

#define T 1798761600000
#define TEST_CLOCK FLAGS("--test-clock", "1798761600000")
#define ANN delayq_buf("a\0n\xff", 4)
#define BOB delayq_str("bob")

static void enqueue_in(delayq_client *client, delayq_bytes group, const char *id)
{
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;

    options.id = delayq_str(id);
    options.group = group;
    options.keep_ms = 60000;
    assert_ok(delayq_enqueue(client, Q, delayq_str(id), &options, NULL));
}

static int64_t number_of(delayq_client *client, delayq_bytes group, const char *name)
{
    g_autoptr(delayq_reply) stat = NULL;

    assert_ok(group.data ? delayq_group_stat(client, Q, group, &stat)
                         : delayq_queue_stat(client, Q, &stat));
    return delayq_reply_number(delayq_reply_field(stat, name));
}

static const char *text_of(const delayq_reply *map, const char *name)
{
    const char *text = delayq_reply_text(delayq_reply_field(map, name)).data;

    return text ? text : "(null)";
}

static void on_status(delayq_status status, const delayq_reply *reply, const char *error,
                      void *context)
{
    (void)reply;
    (void)error;
    *(delayq_status *)context = status;
}

static void enqueue_on_a_loop(const struct server *server, const delayq_job_options *options)
{
    g_autofree char *url = library_url(server);
    struct event_base *base = event_base_new();
    delayq_status status = DELAYQ_NONE;
    delayq_async *async;

    assert_ok(delayq_async_new(base, url, NULL, &async));
    assert_ok(delayq_async_enqueue(async, Q, X, options, on_status, &status));
    while (status == DELAYQ_NONE)
        event_base_loop(base, EVLOOP_ONCE);
    assert_ok(status);
    delayq_async_free(async);
    event_base_free(base);
}

static void every_way_to_enqueue_takes_a_group(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_batch) batch = delayq_batch_new(client);
    g_autoptr(delayq_future) future = NULL;
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;
    delayq_id group;

    options.group = ANN;
    assert_ok(delayq_enqueue(client, Q, X, &options, NULL));
    assert_ok(delayq_schedule(client, Q, X, 0, &options, &future));
    delayq_batch_enqueue(batch, Q, X, &options);
    assert_ok(delayq_batch_run(batch));
    enqueue_on_a_loop(*state, &options);
    assert_int_equal(number_of(client, ANN, "ready"), 4);
    assert_ok(delayq_job_group(client, Q, delayq_future_id(future), &group));
    assert_int_equal(group.size, 4);
    assert_memory_equal(group.data, ANN.data, 5);
    assert_int_equal(delayq_job_group(client, Q, K, &group), DELAYQ_NONE);
}

/* What lies beyond the struct of an older program is not its to give. */
static void options_of_release_1_0_have_no_group(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_delivery) delivery = NULL;
    delayq_job_options job = {.size = offsetof(delayq_job_options, group), .group = BOB};
    delayq_nack_options nack = {
        .size = offsetof(delayq_nack_options, pause_group), .delay_ms = 5, .pause_group = true};
    delayq_queue_options queue = {
        .size = offsetof(delayq_queue_options, ordered), .maxlen = 9, .group_maxlen = 3};

    assert_ok(delayq_queue_set(client, Q, &queue));
    assert_ok(delayq_enqueue(client, Q, X, &job, NULL));
    assert_ok(delayq_poll(client, Q, NULL, &delivery));
    assert_ok(delayq_nack(client, Q, delayq_delivery_receipt(delivery), &nack));
    assert_int_equal(number_of(client, ABSENT, "groups"), 0);
    assert_int_equal(number_of(client, ABSENT, "groupmaxlen"), 0);
    assert_int_equal(number_of(client, delayq_str(""), "paused"), 0);
}

static void calls_for_a_group_leave_the_others_alone(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_reply) next = NULL;
    g_autoptr(delayq_reply) upcoming = NULL;
    g_autoptr(delayq_reply) jobs = NULL;
    g_autoptr(delayq_reply) groups = NULL;
    delayq_nack_options dead = {.size = sizeof dead, .dead = true};
    uint64_t cursor = 0;
    int64_t count;

    enqueue_in(client, ANN, "a1");
    enqueue_in(client, BOB, "b1");
    for (int i = 0; i < 2; i++) {
        g_autoptr(delayq_delivery) delivery = NULL;

        assert_ok(delayq_poll(client, Q, NULL, &delivery));
        assert_ok(delayq_nack(client, Q, delayq_delivery_receipt(delivery), &dead));
    }
    enqueue_in(client, ABSENT, "plain");
    assert_ok(delayq_group_retry_all(client, Q, BOB, &count));
    assert_int_equal(count, 1);
    assert_ok(delayq_group_size(client, Q, BOB, &count));
    assert_int_equal(count, 1);
    assert_ok(delayq_group_peek(client, Q, BOB, &next));
    assert_string_equal(text_of(next, "id"), "b1");
    assert_ok(delayq_group_peek_many(client, Q, BOB, 9, false, &upcoming));
    assert_int_equal(delayq_reply_count(upcoming), 1);
    assert_ok(delayq_group_jobs(client, Q, ANN, NULL, 9, false, &cursor, &jobs));
    assert_int_equal(delayq_reply_count(jobs), 1);
    assert_ok(delayq_groups(client, Q, 100, &cursor, &groups));
    assert_int_equal(delayq_reply_count(groups), 3);
    assert_ok(delayq_group_purge(client, Q, ABSENT, "all", &count));
    assert_int_equal(count, 1);
}

static void limits_are_set_and_reset(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_reply) stat = NULL;
    g_autoptr(delayq_reply) own = NULL;
    delayq_queue_options all = {sizeof all,        .ordered = DELAYQ_ORDERED_STRICT,
                                .group_maxlen = 2, .group_concurrency = 3,
                                .group_rate = 4,   .group_rate_span_ms = 60000};
    delayq_group_options one = {sizeof one, .maxlen = 5, .concurrency = 6, .rate = 7,
                                .rate_span_ms = 1000};

    assert_ok(delayq_queue_set(client, Q, &all));
    assert_ok(delayq_group_set(client, Q, ANN, &one));
    assert_ok(delayq_queue_stat(client, Q, &stat));
    assert_string_equal(text_of(stat, "ordered"), "strict");
    assert_string_equal(text_of(stat, "grouprate"), "4/1m");
    assert_ok(delayq_group_stat(client, Q, ANN, &own));
    assert_string_equal(text_of(own, "rate"), "7/1s");
    assert_int_equal(number_of(client, BOB, "concurrency"), 3);
    assert_int_equal(number_of(client, ANN, "concurrency"), 6);
    assert_int_equal(number_of(client, ANN, "maxlen"), 5);
    one.maxlen = DELAYQ_DEFAULT;
    assert_ok(delayq_group_set(client, Q, ANN, &one));
    assert_int_equal(number_of(client, ANN, "maxlen"), 2);
    all.ordered = 99;
    assert_int_equal(delayq_queue_set(client, Q, &all), DELAYQ_E_INVALID);
    assert_contains(delayq_error(client), "ORDERED");
}

static void queues_and_groups_are_paused_apart(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    delayq_pause_options options = DELAYQ_PAUSE_OPTIONS_INIT;

    options.for_ms = 5000;
    assert_ok(delayq_pause_with(client, Q, &options));
    options.group = ANN;
    options.for_ms = 7000;
    assert_ok(delayq_pause_with(client, Q, &options));
    assert_int_equal(number_of(client, ANN, "paused-until"), T + 7000);
    assert_int_equal(delayq_resume_with(client, Q, &options), DELAYQ_E_INVALID);
    options.for_ms = 0;
    assert_ok(delayq_resume_with(client, Q, &options));
    assert_int_equal(number_of(client, ANN, "paused"), 0);
    assert_int_equal(number_of(client, ABSENT, "paused-until"), T + 5000);
}

/* The job "busy" meets an HTTP 429. Any other has its group as its result. */
static int handle(delayq_run *run, void *context)
{
    delayq_id group;

    (void)context;
    if (strcmp(delayq_delivery_id(delayq_run_delivery(run)).data, "busy") == 0) {
        delayq_run_set_group_pause(run, 30000);
        delayq_run_set_snooze(run, true);
        return 1;
    }
    return delayq_run_group(run, &group) ||
           !delayq_run_set_result(run, delayq_buf(group.data, group.size));
}

static void expect_result(delayq_client *client, const char *id, delayq_bytes expected)
{
    g_autoptr(delayq_future) future = delayq_future_new(client, Q, delayq_str(id));
    delayq_bytes result;

    assert_ok(delayq_future_get(future, DELAYQ_FOREVER, &result));
    assert_int_equal(result.size, expected.size);
    assert_memory_equal(result.data, expected.data, expected.size + 1);
}

static void a_handler_learns_its_group_and_pauses_it(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_executor) executor = NULL;

    enqueue_in(client, BOB, "busy");
    enqueue_in(client, ANN, "a1");
    enqueue_in(client, ABSENT, "plain");
    assert_ok(delayq_executor_start(client, Q, handle, NULL, NULL, &executor));
    expect_result(client, "a1", ANN);
    expect_result(client, "plain", delayq_str(""));
    await_job(*state, "busy", "state delayed");
    await_job(*state, "busy", "attempt 0");
    assert_int_equal(number_of(client, BOB, "paused-until"), T + 30000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(every_way_to_enqueue_takes_a_group),
        server_test(options_of_release_1_0_have_no_group),
        server_test(calls_for_a_group_leave_the_others_alone),
        server_test(limits_are_set_and_reset),
        server_test(queues_and_groups_are_paused_apart),
        server_test(a_handler_learns_its_group_and_pauses_it),
    };

    return RUN_TESTS(tests);
}
