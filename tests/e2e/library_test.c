/* libdelayq's blocking calls. */
#include "support/library.h"
#include "support/wire.h"

#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#define T 1798761600000
#define TEST_CLOCK FLAGS("--test-clock", "1798761600000")

static void urls_are_read_as_people_write_them(void **state)
{
    struct server *server = *state;
    g_autofree char *path = g_build_filename(server->home, "socket", NULL);
    g_autofree char *port = g_strdup_printf("%d", server->port);
    const struct {
        const char *start;
        const char *place;
        const char *end;
        delayq_status status;
    } urls[] = {{"redis://:p%40ss@127.0.0.1:", port, "", DELAYQ_OK},
                {" REDIS://default:p%40ss@localhost:", port, "/0\r\n", DELAYQ_OK},
                {"p%40ss@127.0.0.1:", port, "", DELAYQ_OK},
                {"unix://:p%40ss@", path, "", DELAYQ_OK},
                {"unix://", path, "", DELAYQ_E_AUTH},
                {"redis://:wrong@127.0.0.1:", port, "", DELAYQ_E_AUTH},
                {"redis://:p@ss@127.0.0.1:", port, "", DELAYQ_E_INVALID},
                {"redis://:p%40ss@127.0.0.1:", port, "/3", DELAYQ_E_INVALID},
                {"http://127.0.0.1:", port, "", DELAYQ_E_INVALID},
                {"unix://", path, "-missing", DELAYQ_E_CONNECTION}};

    require(server_start(server, FLAGS("--requirepass", "p@ss", "--unixsocket", path)));
    for (size_t i = 0; i < G_N_ELEMENTS(urls); i++) {
        g_autofree char *url = g_strconcat(urls[i].start, urls[i].place, urls[i].end, NULL);
        g_autoptr(delayq_client) client = NULL;

        assert_int_equal(delayq_connect(url, NULL, &client), urls[i].status);
        assert_null(strstr(delayq_error(client), "ss@"));
    }
}

static void a_job_goes_through_the_typed_calls(void **state)
{
    const delayq_bytes binary = delayq_buf("a\0\r\nb", 5);
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_delivery) delivery = NULL;
    g_autoptr(delayq_reply) job = NULL;
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;
    delayq_nack_options refusal = DELAYQ_NACK_OPTIONS_INIT;
    delayq_id id;
    int64_t count;

    options.id = binary;
    options.delay_ms = 5000;
    options.attempts = DELAYQ_UNLIMITED;
    options.backoff_ms = DELAYQ_ZERO;
    options.priority = -2;
    assert_ok(delayq_enqueue(client, binary, binary, &options, &id));
    assert_memory_equal(id.data, binary.data, binary.size + 1);
    assert_int_equal(delayq_enqueue(client, binary, X, &options, NULL), DELAYQ_NONE);
    assert_int_equal(delayq_poll(client, binary, NULL, NULL), DELAYQ_NONE);
    assert_ok(delayq_reschedule_at(client, binary, binary, T - 1));
    assert_ok(delayq_take(client, binary, NULL, &delivery));
    assert_int_equal(delayq_delivery_payload(delivery).size, binary.size);
    assert_int_equal(delayq_delivery_due_ms(delivery), T - 1);
    assert_ok(delayq_extend(client, binary, delayq_delivery_receipt(delivery), 0));
    refusal.error = X;
    refusal.dead = true;
    assert_ok(delayq_nack(client, binary, delayq_delivery_receipt(delivery), &refusal));
    assert_int_equal(delayq_ack(client, binary, delayq_delivery_receipt(delivery), ABSENT),
                     DELAYQ_NONE);
    assert_int_equal(delayq_enqueue(client, binary, X, &options, NULL), DELAYQ_E_DEAD);

    assert_ok(delayq_job(client, binary, binary, &job));
    assert_string_equal(delayq_reply_text(delayq_reply_field(job, "error")).data, "x");
    assert_int_equal(delayq_reply_number(delayq_reply_field(job, "attempts")), -1);
    assert_int_equal(delayq_reply_number(delayq_reply_field(job, "priority")), -2);
    assert_true(delayq_reply_is_number(delayq_reply_field(job, "backoff")));
    assert_ok(delayq_load(client, Q, job));
    assert_ok(delayq_retry(client, Q, binary));
    assert_ok(delayq_retry_all(client, binary, &count));
    assert_int_equal(count, 1);
    assert_ok(delayq_cancel(client, binary, binary));
    assert_int_equal(delayq_cancel(client, binary, binary), DELAYQ_NONE);
}

static void a_queue_goes_through_the_typed_calls(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    g_autoptr(delayq_reply) stat = NULL;
    g_autoptr(delayq_reply) names = NULL;
    g_autoptr(delayq_reply) upcoming = NULL;
    g_autoptr(delayq_reply) page = NULL;
    delayq_queue_options settings = DELAYQ_QUEUE_OPTIONS_INIT;
    uint64_t cursor = 0;
    int64_t numbers[2];
    size_t count;

    settings.maxlen = 3;
    settings.rate = 2;
    settings.rate_span_ms = 60000;
    settings.lease_ms = DELAYQ_DEFAULT;
    assert_ok(delayq_queue_set(client, Q, &settings));
    for (int i = 0; i < 4; i++)
        assert_int_equal(delayq_enqueue(client, Q, X, NULL, NULL),
                         i < 3 ? DELAYQ_OK : DELAYQ_E_FULL);
    assert_contains(delayq_error(client), "MAXLEN");
    assert_ok(delayq_peek_many(client, Q, 2, false, &upcoming));
    assert_ok(delayq_jobs(client, Q, "ready", 10, true, &cursor, &page));
    assert_int_equal(delayq_reply_count(upcoming) * 10 + delayq_reply_count(page), 23);
    assert_ok(delayq_pause(client, Q));
    assert_int_equal(delayq_drain(client, Q, NULL, NULL, 9, &count), DELAYQ_NONE);
    assert_ok(delayq_resume(client, Q));
    assert_ok(delayq_drain(client, Q, NULL, NULL, 9, &count));
    assert_int_equal(count, 2);
    assert_ok(delayq_queue_stat(client, Q, &stat));
    assert_string_equal(delayq_reply_text(delayq_reply_field(stat, "rate")).data, "2/1m");
    assert_ok(delayq_queues(client, delayq_str("*"), &names));
    assert_string_equal(delayq_reply_text(delayq_reply_item(names, 0)).data, "q");
    assert_ok(delayq_size(client, Q, &numbers[0]));
    assert_ok(delayq_purge(client, Q, "leased", &numbers[1]));
    assert_int_equal(numbers[0] * 10 + numbers[1], 12);
    assert_ok(delayq_queue_delete(client, Q, NULL));
    assert_int_equal(delayq_peek(client, Q, NULL), DELAYQ_NONE);
    assert_ok(delayq_cron_next(client, "@hourly", NULL, 0, numbers, 2, &count));
    assert_int_equal(numbers[1], T + 7200000);
}

static void options_of_another_size_are_understood(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    delayq_job_options options = {0};

    assert_int_equal(delayq_enqueue(client, Q, X, &options, NULL), DELAYQ_E_INVALID);
    assert_contains(delayq_error(client), "_INIT");
    options = (delayq_job_options){
        .size = offsetof(delayq_job_options, delay_ms), .id = K, .delay_ms = 99};
    assert_ok(delayq_enqueue(client, Q, X, &options, NULL));
    await_job(*state, "k", "state ready");

    struct {
        delayq_job_options known;
        int64_t added;
    } newer = {{.size = sizeof newer}, 0};

    assert_ok(delayq_enqueue(client, Q, X, &newer.known, NULL));
    newer.added = 1;
    assert_int_equal(delayq_enqueue(client, Q, X, &newer.known, NULL), DELAYQ_E_INVALID);
}

static void each_of_javas_ways_makes_its_schedule(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, TEST_CLOCK);
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;

    options.id = K;
    options.replace = true;
    assert_ok(delayq_schedule_at_fixed_rate(client, Q, X, 1, 2, &options, NULL));
    await_job(*state, "k", "every 2 from due cron nil tz nil at nil catchup 1");
    assert_ok(delayq_schedule_with_fixed_delay(client, Q, X, 1, 2, &options, NULL));
    await_job(*state, "k", "every 2 from ack");
    assert_ok(delayq_schedule_with_period(client, Q, X, 1, 2, &options, NULL));
    await_job(*state, "k", "every 2 from take");
    assert_ok(delayq_schedule_cron(client, Q, X, "@daily", "Asia/Tokyo", &options, NULL));
    await_job(*state, "k", "cron @daily tz Asia/Tokyo");
    assert_ok(delayq_schedule_at(client, Q, X, T + 7, &options, NULL));
    await_job(*state, "k", "remaining 7 ");
    assert_int_equal(delayq_schedule_at_fixed_rate(client, Q, X, 1, 0, NULL, NULL),
                     DELAYQ_E_INVALID);
}

static void a_future_gives_the_delay_the_result_and_the_cancellation(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(delayq_future) soon = NULL;
    g_autoptr(delayq_future) late = NULL;
    g_autoptr(delayq_delivery) delivery = NULL;
    delayq_bytes result;
    int64_t remaining_ms;

    assert_ok(delayq_schedule(client, Q, X, 1, NULL, &soon));
    assert_ok(delayq_schedule(client, Q, X, 3600000, NULL, &late));
    assert_int_equal(delayq_future_get(soon, 0, &result), DELAYQ_NONE);
    assert_ok(delayq_poll_timed(client, Q, 60000, NULL, &delivery));
    assert_ok(delayq_ack(client, Q, delayq_delivery_receipt(delivery), K));
    assert_int_equal(delayq_future_cancel(soon), DELAYQ_NONE);
    assert_ok(delayq_future_get(soon, DELAYQ_FOREVER, &result));
    assert_string_equal(result.data, "k");
    assert_ok(delayq_future_delay(late, &remaining_ms));
    assert_in_range(remaining_ms, 3000000, 3600000);
    assert_ok(delayq_future_cancel(late));
    assert_int_equal(delayq_future_get(late, DELAYQ_FOREVER, NULL), DELAYQ_E_CANCELLED);
}

static void a_batch_is_a_pipeline_or_a_guarded_transaction(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, NULL);
    g_autoptr(delayq_batch) pipeline = delayq_batch_new(client);
    g_autoptr(delayq_batch) transaction = delayq_batch_new(client);
    g_autoptr(delayq_delivery) delivery = NULL;
    int64_t size;

    for (int i = 0; i < 2500; i++)
        delayq_batch_enqueue(pipeline, i == 1200 ? delayq_str("") : Q, X, NULL);
    assert_ok(delayq_batch_run(pipeline));
    assert_int_equal(delayq_batch_status(pipeline, 1200), DELAYQ_E_INVALID);
    assert_contains(delayq_reply_text(delayq_batch_reply(pipeline, 2499)).data, "@");
    assert_ok(delayq_take(client, Q, NULL, &delivery));
    delayq_batch_guard(transaction, Q, delayq_delivery_receipt(delivery));
    delayq_batch_ack(transaction, Q, delayq_delivery_receipt(delivery), ABSENT);
    delayq_batch_enqueue(transaction, K, X, NULL);
    assert_int_equal(delayq_batch_run(transaction), DELAYQ_E_INVALID);
    assert_ok(delayq_batch_commit(transaction));
    assert_ok(delayq_batch_status(transaction, 2));
    assert_int_equal(delayq_batch_commit(transaction), DELAYQ_NONE);
    assert_ok(delayq_size(client, K, &size));
    assert_int_equal(size, 1);
}

static void a_restart_between_calls_goes_unnoticed(void **state)
{
    g_autoptr(delayq_client) client = library_start(*state, NULL);

    server_stop(*state, SIGKILL);
    server_spawn(*state, NULL);
    assert_ok(delayq_enqueue(client, Q, X, NULL, NULL));
    assert_ok(delayq_take(client, Q, NULL, NULL));
}

/* Answers the greeting, and then hangs up on each request without reading all of it. */
struct rude_server {
    int listening;
    int requests;
};

static void *serve_rudely(void *argument)
{
    struct rude_server *server = argument;
    char bytes[64];

    for (int socket; (socket = accept(server->listening, NULL, NULL)) >= 0; close(socket)) {
        if (read(socket, bytes, sizeof bytes) > 0 && wire_send(socket, bytes_of("+PONG\r\n")))
            server->requests += read(socket, bytes, sizeof bytes) > 0;
        shutdown(socket, SHUT_RDWR);
    }
    return NULL;
}

static int count_tries(const delayq_job_options *options, delayq_status expected)
{
    struct server place = {.port = free_port()};
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)place.port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct rude_server server = {socket(AF_INET, SOCK_STREAM, 0), 0};
    g_autofree char *url = library_url(&place);
    g_autofree char *large = g_strnfill(8 * MIB, 'x');
    delayq_client_options patience = DELAYQ_CLIENT_OPTIONS_INIT;
    delayq_client *client;
    pthread_t thread;

    require(bind(server.listening, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(server.listening, 8) == 0);
    pthread_create(&thread, NULL, serve_rudely, &server);
    patience.retry_ms = 100;
    assert_ok(delayq_connect(url, &patience, &client));
    assert_int_equal(delayq_schedule(client, Q, delayq_str(large), 0, options, NULL), expected);
    delayq_close(client);
    shutdown(server.listening, SHUT_RDWR);
    pthread_join(thread, NULL);
    close(server.listening);
    return server.requests;
}

static void only_what_is_safe_is_sent_again_and_sigpipe_never_comes(void **state)
{
    delayq_job_options options = DELAYQ_JOB_OPTIONS_INIT;

    (void)state;
    signal(SIGPIPE, SIG_DFL);
    options.id = K;
    assert_int_equal(count_tries(&options, DELAYQ_E_UNKNOWN), 1);
    options.keep_ms = 1000;
    assert_int_equal(count_tries(&options, DELAYQ_E_UNKNOWN), 1);
    options.keep_ms = 60000;
    assert_true(count_tries(&options, DELAYQ_E_CONNECTION) > 1);

    /* The caller cannot repeat an id that was made up for it. */
    options.id = ABSENT;
    assert_true(count_tries(&options, DELAYQ_E_UNKNOWN) > 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(urls_are_read_as_people_write_them),
        server_test(a_job_goes_through_the_typed_calls),
        server_test(a_queue_goes_through_the_typed_calls),
        server_test(options_of_another_size_are_understood),
        server_test(each_of_javas_ways_makes_its_schedule),
        server_test(a_future_gives_the_delay_the_result_and_the_cancellation),
        server_test(a_batch_is_a_pipeline_or_a_guarded_transaction),
        server_test(a_restart_between_calls_goes_unnoticed),
        cmocka_unit_test(only_what_is_safe_is_sent_again_and_sigpipe_never_comes),
    };

    return RUN_TESTS(tests);
}
