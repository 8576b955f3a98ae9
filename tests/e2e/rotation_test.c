/* A password and a certificate are changed while jobs are added and run. */
#include "support/library.h"

#include <signal.h>
#include <stdatomic.h>

enum {
    JOBS_MAX = 1000000,
    JOBS_PER_CONNECTION = 10,
    JOBS_PER_STEP = 300
};

struct load {
    struct server *server;
    char *port;
    char *authorities; /* both certificates */
    GRWLock moving;    /* read while a producer logs in with the password */
    const char *password;
    atomic_bool stop;
    atomic_int numbered;
    atomic_int failed;
    atomic_int connections;
    atomic_int *runs; /* by job */
};

static char *path_of(const struct load *load, const char *name)
{
    return g_build_filename(load->server->home, name, NULL);
}

static char *read_file(const struct load *load, const char *name)
{
    g_autofree char *path = path_of(load, name);
    char *text;

    require(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void write_file(const struct load *load, const char *name, const char *text)
{
    g_autofree char *path = path_of(load, name);

    require(g_file_set_contents(path, text, -1, NULL));
}

/* Returns the certificate, which is also in a file of that name. The key is in NAME.key. */
static char *make_certificate(const struct load *load, const char *name)
{
    g_autofree char *openssl = g_find_program_in_path("openssl");
    g_autofree char *path = path_of(load, name);
    g_autofree char *key = g_strconcat(path, ".key", NULL);
    g_autofree char *subject = g_strconcat("/CN=", name, NULL);

    require(openssl);
    require(wait_for_exit(spawn(FLAGS(openssl, "req", "-x509", "-newkey", "ed25519", "-nodes",
                                      "-subj", subject, "-addext", "subjectAltName=IP:127.0.0.1",
                                      "-keyout", key, "-out", path),
                                load->server->log)) == 0);
    return read_file(load, name);
}

static void configure(const struct load *load, const char *certificate, const char *passwords)
{
    g_autofree char *users = g_strdup_printf("user default on %s ~* +@all\n", passwords);
    g_autofree char *key_name = g_strconcat(certificate, ".key", NULL);
    g_autofree char *chain = read_file(load, certificate);
    g_autofree char *key = read_file(load, key_name);

    write_file(load, "users", users);
    write_file(load, "server.pem", chain);
    write_file(load, "server.key", key);
}

/* Without retries, so that a refusal or a lost connection shows. */
static delayq_status log_in(const struct load *load, const char *password, const char *authorities,
                            delayq_client **client)
{
    g_autofree char *url = g_strdup_printf("rediss://:%s@127.0.0.1:%s", password, load->port);
    delayq_client_options options = {sizeof options, .retry_ms = DELAYQ_ZERO,
                                     .tls_ca_file = authorities};

    return delayq_connect(url, &options, client);
}

static bool can_log_in(const struct load *load, const char *password, const char *trusted)
{
    g_autofree char *authorities = path_of(load, trusted);
    g_autoptr(delayq_client) client = NULL;

    return log_in(load, password, authorities, &client) == DELAYQ_OK;
}

static void add_job(struct load *load, delayq_client *client)
{
    int number = load->numbered++;
    g_autofree char *payload = g_strdup_printf("%d", number);

    g_assert(number < JOBS_MAX);
    load->failed += delayq_enqueue(client, Q, delayq_str(payload), NULL, NULL) != DELAYQ_OK;
}

static void *produce(struct load *load, int jobs_per_connection)
{
    while (!load->stop) {
        g_autoptr(delayq_client) client = NULL;

        g_rw_lock_reader_lock(&load->moving);
        load->failed += log_in(load, load->password, load->authorities, &client) != DELAYQ_OK;
        g_rw_lock_reader_unlock(&load->moving);
        load->connections++;
        for (int i = 0; i < jobs_per_connection && !load->stop; i++)
            add_job(load, client);
    }
    return NULL;
}

static void *produce_on_one_connection(void *load)
{
    return produce(load, JOBS_MAX);
}

static void *produce_on_many_connections(void *load)
{
    return produce(load, JOBS_PER_CONNECTION);
}

static int count_run(delayq_run *run, void *context)
{
    struct load *load = context;
    delayq_bytes payload = delayq_delivery_payload(delayq_run_delivery(run));

    load->runs[g_ascii_strtoll(payload.data, NULL, 10)]++;
    return 0;
}

static delayq_executor *start_worker(struct load *load)
{
    g_autoptr(delayq_client) client = NULL;
    delayq_executor *executor;

    assert_ok(log_in(load, load->password, load->authorities, &client));
    assert_ok(delayq_executor_start(client, Q, count_run, load, NULL, &executor));
    return executor;
}

static void let_jobs_flow(const struct load *load, redisContext *observer)
{
    int64_t acked = info_number(observer, "total_acked") + JOBS_PER_STEP;
    int connections = load->connections + 3;
    int64_t deadline_us = g_get_monotonic_time() + 60 * G_TIME_SPAN_SECOND;

    while (info_number(observer, "total_acked") < acked || load->connections < connections) {
        require(g_get_monotonic_time() < deadline_us);
        g_usleep(1000);
    }
}

static void reload(const struct load *load, const char *password, const char *trusted, bool works)
{
    int64_t deadline_us = g_get_monotonic_time() + 60 * G_TIME_SPAN_SECOND;

    assert_int_equal(can_log_in(load, password, trusted), !works);
    kill(load->server->pid, SIGHUP);
    while (can_log_in(load, password, trusted) != works)
        require(g_get_monotonic_time() < deadline_us);
}

static redisContext *start_server(struct load *load)
{
    g_autofree char *old = make_certificate(load, "old");
    g_autofree char *new = make_certificate(load, "new");
    g_autofree char *both = g_strconcat(old, new, NULL);
    g_autofree char *users = path_of(load, "users");
    g_autofree char *chain = path_of(load, "server.pem");
    g_autofree char *key = path_of(load, "server.key");
    int port = free_port();

    while (port == load->server->port)
        port = free_port();
    load->port = g_strdup_printf("%d", port);
    load->authorities = path_of(load, "both");
    write_file(load, "both", both);
    configure(load, "old", ">first");
    return client_start(load->server,
                        FLAGS("--tls-port", load->port, "--tls-cert-file", chain, "--tls-key-file",
                              key, "--tls-auth-clients", "no", "--aclfile", users));
}

static void no_job_fails_or_runs_twice(void **state)
{
    static struct load load;

    load =
        (struct load){.server = *state, .password = "first", .runs = g_new0(atomic_int, JOBS_MAX)};
    g_rw_lock_init(&load.moving);

    g_autoptr(redisContext) observer = start_server(&load);
    g_autoptr(delayq_executor) old_worker = start_worker(&load);
    GThread *steady = g_thread_new("steady", produce_on_one_connection, &load);
    GThread *brief = g_thread_new("brief", produce_on_many_connections, &load);

    assert_string_equal(say(observer, "AUTH first"), "OK");
    let_jobs_flow(&load, observer);
    configure(&load, "new", ">first >second");
    reload(&load, "second", "new", true);
    assert_false(can_log_in(&load, "second", "old"));
    let_jobs_flow(&load, observer);

    g_rw_lock_writer_lock(&load.moving);
    load.password = "second";
    g_rw_lock_writer_unlock(&load.moving);

    g_autoptr(delayq_executor) new_worker = start_worker(&load);

    configure(&load, "new", ">second");
    reload(&load, "first", "new", false);
    let_jobs_flow(&load, observer);

    load.stop = true;
    g_thread_join(steady);
    g_thread_join(brief);
    assert_int_equal(load.failed, 0);
    await_info(observer, "total_acked", load.numbered);
    delayq_executor_shutdown(old_worker);
    delayq_executor_shutdown(new_worker);
    for (int i = 0; i < load.numbered; i++)
        assert_int_equal(load.runs[i], 1);
    g_rw_lock_clear(&load.moving);
    g_free(load.runs);
    g_free(load.port);
    g_free(load.authorities);
}

int main(void)
{
    const struct CMUnitTest tests[] = {server_test(no_job_fails_or_runs_twice)};

    return RUN_TESTS(tests);
}
