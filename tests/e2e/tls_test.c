/* libdelayq over TLS. */
#include "support/library.h"

#include <event2/event.h>
#include <signal.h>

enum {
    LARGE_BYTES = 8 * 1000 * 1000 /* more than a socket's buffers hold */
};

/* The server's certificate is for 127.0.0.1, and is also the authority's and the client's. */
struct secured {
    struct server *server;
    char *certificate;
    char *key;
    int port;
    char *url;
    delayq_client_options options;
};

/* With a new certificate, which is for those names. */
static void start_secured(const struct secured *it, const char *names)
{
    g_autofree char *openssl = g_find_program_in_path("openssl");

    require(openssl);
    require(wait_for_exit(spawn(FLAGS(openssl, "req", "-x509", "-newkey", "ed25519", "-nodes",
                                      "-subj", "/CN=test", "-addext", names, "-keyout", it->key,
                                      "-out", it->certificate),
                                it->server->log)) == 0);
    require(server_start(it->server, FLAGS("--tls-port", strrchr(it->url, ':') + 1,
                                           "--tls-cert-file", it->certificate, "--tls-key-file",
                                           it->key, "--tls-ca-cert-file", it->certificate)));
}

static int secured_setup(void **state)
{
    struct secured *it = *state = g_new(struct secured, 1);

    it->server = server_new();
    it->certificate = g_build_filename(it->server->home, "certificate.pem", NULL);
    it->key = g_build_filename(it->server->home, "key.pem", NULL);
    do
        it->port = free_port();
    while (it->port == it->server->port);
    it->url = g_strdup_printf("rediss://127.0.0.1:%d", it->port);
    it->options = (delayq_client_options){
        sizeof it->options, .retry_ms = DELAYQ_ZERO, .tls_ca_file = it->certificate,
        .tls_cert_file = it->certificate, .tls_key_file = it->key};
    start_secured(it, "subjectAltName=IP:127.0.0.1");
    return 0;
}

static int secured_teardown(void **state)
{
    struct secured *it = *state;

    server_free(it->server);
    g_free(it->certificate);
    g_free(it->key);
    g_free(it->url);
    g_free(it);
    return 0;
}

static int measure_payload(delayq_run *run, void *context)
{
    delayq_bytes payload = delayq_delivery_payload(delayq_run_delivery(run));

    (void)context;
    return strspn(payload.data, "x") != LARGE_BYTES;
}

static void a_large_job_goes_from_a_client_to_an_executor(void **state)
{
    struct secured *it = *state;
    g_autofree char *payload = g_strnfill(LARGE_BYTES, 'x');
    g_autoptr(redisContext) observer = client_of(it->server);
    g_autoptr(delayq_client) client = NULL;
    g_autoptr(delayq_executor) executor = NULL;
    delayq_job_options options = {sizeof options, .keep_ms = 3600000};

    assert_ok(delayq_connect(it->url, &it->options, &client));
    assert_ok(delayq_enqueue(client, Q, delayq_str(payload), &options, NULL));
    assert_ok(delayq_executor_start(client, Q, measure_payload, NULL, NULL, &executor));
    await_info(observer, "jobs_done", 1);
    await_info(observer, "blocked_clients", 1);
    delayq_executor_shutdown(executor);
    await_info(observer, "blocked_clients", 0);
}

static void assert_refused(const char *url, const delayq_client_options *options, const char *cause)
{
    g_autoptr(delayq_client) client = NULL;

    assert_int_equal(delayq_connect(url, options, &client), DELAYQ_E_CONNECTION);
    assert_contains(delayq_error(client), cause);
}

static void both_certificates_are_checked(void **state)
{
    struct secured *it = *state;
    g_autofree char *by_name = g_strdup_printf("rediss://localhost:%d", it->port);
    delayq_client_options options = it->options;

    assert_refused(by_name, &options, "not trusted: hostname mismatch");
    options.tls_ca_file = NULL;
    assert_refused(it->url, &options, "not trusted: self-signed");
    options = it->options;
    options.tls_cert_file = options.tls_key_file = NULL;
    assert_refused(it->url, &options, "cannot reach the server");
}

static void the_host_is_checked_by_its_own_kind_of_name(void **state)
{
    struct secured *it = *state;
    g_autofree char *by_name = g_strdup_printf("rediss://localhost:%d", it->port);
    g_autoptr(delayq_client) client = NULL;

    server_stop(it->server, SIGTERM);
    start_secured(it, "subjectAltName=DNS:localhost,DNS:127.0.0.1");
    assert_ok(delayq_connect(by_name, &it->options, &client));
    assert_refused(it->url, &it->options, "not trusted: IP address mismatch");
}

static void on_status(delayq_status status, const delayq_reply *reply, const char *error,
                      void *context)
{
    (void)reply;
    (void)error;
    *(delayq_status *)context = status;
}

static void on_time_up(evutil_socket_t none, short what, void *is_up)
{
    (void)none;
    (void)what;
    *(bool *)is_up = true;
}

static void the_loop_sleeps_during_a_handshake(void **state)
{
    struct secured *it = *state;
    g_autofree char *payload = g_strnfill(LARGE_BYTES, 'x');
    struct event_base *base = event_base_new();
    delayq_status status = DELAYQ_NONE;
    delayq_async *async;
    bool is_up = false;
    int turns = 0;

    assert_ok(delayq_async_new(base, it->url, &it->options, &async));
    assert_ok(delayq_async_enqueue(async, Q, delayq_str(payload), NULL, on_status, &status));
    kill(it->server->pid, SIGSTOP);
    event_base_once(base, -1, EV_TIMEOUT, on_time_up, &is_up, &(struct timeval){.tv_usec = 200000});
    while (!is_up && event_base_loop(base, EVLOOP_ONCE) == 0)
        turns++;
    kill(it->server->pid, SIGCONT);
    assert_in_range(turns, 1, 10);
    assert_int_equal(status, DELAYQ_NONE);
    while (status == DELAYQ_NONE)
        event_base_loop(base, EVLOOP_ONCE);
    assert_ok(status);
    delayq_async_free(async);
    event_base_free(base);
}

#define secured_test(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, secured_setup, secured_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        secured_test(a_large_job_goes_from_a_client_to_an_executor),
        secured_test(both_certificates_are_checked),
        secured_test(the_host_is_checked_by_its_own_kind_of_name),
        secured_test(the_loop_sleeps_during_a_handshake),
    };

    return RUN_TESTS(tests);
}
