/* libdelayq's parents and children. */
#include "support/library.h"

#define KIDS delayq_str("kids")

static int64_t number_of(delayq_client *client, const char *name)
{
    g_autoptr(delayq_reply) job = NULL;

    assert_ok(delayq_job(client, Q, K, &job));
    return delayq_reply_number(delayq_reply_field(job, name));
}

static void kill_child(delayq_client *client)
{
    g_autoptr(delayq_delivery) child = NULL;
    delayq_nack_options dead = {.size = sizeof dead, .dead = true};

    assert_ok(delayq_poll(client, KIDS, NULL, &child));
    assert_ok(delayq_nack(client, KIDS, delayq_delivery_receipt(child), &dead));
}

static void a_tree_is_made_listed_mended_and_cancelled(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(delayq_batch) batch = delayq_batch_new(client);
    g_autoptr(delayq_reply) dead = NULL;
    delayq_job_options parent = {.size = sizeof parent, .id = K};
    delayq_job_options child = {.size = sizeof child, .parent_queue = Q, .parent_id = K};
    uint64_t cursor = 0;
    int64_t count;

    assert_int_equal(delayq_enqueue(client, KIDS, X, &child, NULL), DELAYQ_E_NOJOB);
    delayq_batch_enqueue(batch, Q, X, &parent);
    delayq_batch_enqueue(batch, KIDS, X, &child);
    delayq_batch_enqueue(batch, KIDS, X, &child);
    assert_ok(delayq_batch_commit(batch));
    kill_child(client);
    await_job(*state, "k", "why child-failed");
    assert_ok(delayq_children(client, Q, K, "dead", 100, true, &cursor, &dead));
    assert_int_equal(delayq_reply_count(dead), 1);
    assert_ok(delayq_retry_children(client, Q, K, &count));
    assert_int_equal(count, 1);
    kill_child(client);
    assert_ok(delayq_skip_failed(client, Q, K, &count));
    assert_int_equal(count, 1);
    await_job(*state, "k", "why children");
    assert_ok(delayq_cancel_with_children(client, Q, K));
    assert_ok(delayq_size(client, KIDS, &count));
    assert_int_equal(count, 0);
    assert_int_equal(delayq_children(client, Q, K, NULL, 1, false, NULL, NULL), DELAYQ_E_NOJOB);
}

static void the_parent_is_in_the_same_queue_unless_one_is_named(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    delayq_job_options parent = {.size = sizeof parent, .id = K};
    delayq_job_options child = {.size = sizeof child, .id = X, .parent_id = K, .optional = true};
    delayq_job_options no_id = {.size = sizeof no_id, .parent_queue = Q};

    assert_ok(delayq_enqueue(client, Q, X, &parent, NULL));
    assert_ok(delayq_schedule(client, Q, X, 0, &child, NULL));
    await_job(*state, "x", "parent-queue q parent-id k optional 1");
    assert_int_equal(delayq_enqueue(client, Q, X, &no_id, NULL), DELAYQ_E_INVALID);
}

/* The payload says how it goes wrong, if it does. */
static int fan_out(delayq_run *run, void *context)
{
    const char *plan = delayq_delivery_payload(delayq_run_delivery(run)).data;
    delayq_job_options bad = {.size = sizeof bad, .priority = 5000};
    g_autoptr(delayq_reply) done = NULL;

    if (delayq_run_children(run, "done", 100, false, NULL, &done) != DELAYQ_OK)
        return 1;
    if (delayq_reply_count(done) > 0)
        return !delayq_run_set_result(
            run, delayq_reply_text(delayq_reply_field(delayq_reply_item(done, 0), "result")));
    delayq_run_add_child(run, KIDS, X, NULL);
    if (strcmp(plan, "refused") == 0)
        delayq_run_add_child(run, KIDS, X, &bad);
    if (strcmp(plan, "lost") == 0)
        delayq_ack(context, Q, delayq_delivery_receipt(delayq_run_delivery(run)), X);
    return strcmp(plan, "fails") == 0;
}

static void a_handler_adds_children_and_gets_the_job_again(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(delayq_executor) executor = NULL;
    g_autoptr(delayq_future) future = NULL;
    g_autoptr(delayq_delivery) child = NULL;
    delayq_job_options options = {.size = sizeof options, .id = K, .attempts = 1};
    delayq_bytes result;

    assert_ok(delayq_executor_start(client, Q, fan_out, NULL, NULL, &executor));
    assert_ok(delayq_schedule(client, Q, X, 0, &options, &future));
    assert_ok(delayq_poll_timed(client, KIDS, 30000, NULL, &child));
    await_job(*state, "k", "why children");
    assert_int_equal(number_of(client, "children"), 1);
    assert_ok(delayq_ack(client, KIDS, delayq_delivery_receipt(child), delayq_str("small")));
    assert_ok(delayq_future_get(future, 30000, &result));
    assert_string_equal(result.data, "small");
}

static void a_run_that_goes_wrong_adds_no_child(void **state)
{
    static const char *const plans[][2] = {
        {"fails", "the handler failed"}, {"refused", "PRIORITY"}, {"lost", "x"}};
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(delayq_client) other = NULL;
    g_autofree char *url = library_url(*state);
    delayq_executor *executor;
    delayq_job_options options = {.size = sizeof options, .attempts = 1};
    int64_t size;

    assert_ok(delayq_connect(url, NULL, &other));
    assert_ok(delayq_executor_start(client, Q, fan_out, other, NULL, &executor));
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++) {
        g_autoptr(delayq_future) future = NULL;
        delayq_bytes text;

        assert_ok(delayq_schedule(client, Q, delayq_str(plans[i][0]), 0, &options, &future));
        assert_int_not_equal(delayq_future_get(future, 30000, &text), DELAYQ_NONE);
        assert_non_null(strstr(text.data, plans[i][1]));
    }
    delayq_executor_free(executor);
    assert_ok(delayq_size(client, KIDS, &size));
    assert_int_equal(size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(a_tree_is_made_listed_mended_and_cancelled),
        server_test(the_parent_is_in_the_same_queue_unless_one_is_named),
        server_test(a_handler_adds_children_and_gets_the_job_again),
        server_test(a_run_that_goes_wrong_adds_no_child),
    };

    return RUN_TESTS(tests);
}
