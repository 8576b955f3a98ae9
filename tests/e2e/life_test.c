/* Starting and stopping. */
#include "support/client.h"
#include "support/wire.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_refuses_to_start(struct server *server, const char *const *flags,
                                    const char *cause)
{
    assert_false(server_start(server, flags));
    assert_int_equal(server_stop(server, 0), 1);

    g_autofree char *output = server_output(server);

    assert_contains(output, cause);
    assert_ptr_equal(strchr(output, '\n'), output + strlen(output) - 1);
}

static void it_says_where_it_listens_and_keeps_its_data(void **state)
{
    struct server *server = *state;
    g_autofree char *path = g_build_filename(server->home, "socket", NULL);
    g_autofree char *port = g_strdup_printf("listening on 127.0.0.1:%d", server->port);
    struct stat status;

    /* The second start finds the socket that the first left behind. */
    require(server_start(server, FLAGS("--unixsocket", path)));
    server_stop(server, SIGKILL);
    require(server_start(server, FLAGS("--unixsocket", path, "--unixsocketperm", "760")));

    g_autofree char *output = server_output(server);
    g_autoptr(redisContext) client = redisConnectUnix(path);

    assert_contains(output, port);
    assert_contains(output, path);
    assert_contains(output, server->data);
    assert_string_equal(say(client, "PING"), "PONG");
    require(stat(path, &status) == 0);
    assert_int_equal(status.st_mode & 0777, 0760);
    assert_int_equal(server_stop(server, SIGTERM), 0);
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

static void what_stops_start_up_is_one_clear_line(void **state)
{
    struct server *running = *state;
    struct server *second = server_new();
    g_autofree char *port = g_strdup_printf("%d", running->port);

    require(server_start(running, NULL));
    assert_refuses_to_start(second, FLAGS("--dir", running->data),
                            "another delayq-server is using it");
    assert_refuses_to_start(second, FLAGS("--port", port), "Address already in use");
    assert_refuses_to_start(second, FLAGS("--port", "0"), "nothing to listen on");
    assert_refuses_to_start(second, FLAGS("--dir", running->log), "Not a directory");
    assert_refuses_to_start(second, FLAGS("--unixsocket", running->log), "unixsocket");
    assert_refuses_to_start(second, FLAGS("--colour", "red"), "unknown setting 'colour'");
    assert_refuses_to_start(second, FLAGS("--port", "0", "--tls-port", port), "tls-");
    server_free(second);
}

static void each_way_of_stopping_commits_answers_and_exits_0(void **state)
{
    static const int signals[] = {SIGTERM, SIGINT, 0};

    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(redisContext) client = client_start(*state, NULL);
        g_autoptr(redisContext) worker = client_of(*state);

        assert_int_equal(info_number(client, "jobs_ready"), i);
        kill(((struct server *)*state)->pid, SIGHUP);
        send_only(worker, "BTAKE idle");
        redisAppendCommand(client, "ENQUEUE q x");
        if (!signals[i])
            redisAppendCommand(client, "SHUTDOWN");
        assert_contains(hear(client), "@");
        assert_int_equal(server_stop(*state, signals[i]), 0);
        assert_string_equal(hear(client), signals[i] ? "closed" : "OK");
        assert_string_equal(hear(worker), "closed");
    }
}

static void it_answers_loading_during_a_long_replay(void **state)
{
    struct server *server = *state;
    g_autoptr(redisContext) producer = client_start(server, NULL);
    char *replies = NULL;

    say_many(producer, 200000, "ENQUEUE q a-payload-of-some-length-to-make-the-log-long DELAY 1h");
    for (int tries = 0; tries < 20 && !(replies && strstr(replies, "-LOADING")); tries++) {
        int socket;

        g_free(replies);
        server_stop(server, SIGKILL);
        server_spawn(server, NULL);
        while ((socket = wire_connect(server->port)) < 0)
            g_usleep(100);
        wire_send(socket, bytes_of("QLEN q\r\nINFO persistence\r\nQUIT\r\n"));
        replies = wire_receive_all(socket);
    }
    assert_contains(replies, "-LOADING ");
    assert_contains(replies, "loading:1\r\n");
    g_free(replies);

    g_autoptr(redisContext) client = client_of(server);

    await_info(client, "loading", 0);
    assert_string_equal(say(client, "QLEN q"), "200000");
}

/* Returns the socket, which the server closes after its answer. */
static int http_send(int port, const char *method, const char *path, const char *body)
{
    g_autofree char *request = g_strdup_printf(
        "%s %s HTTP/1.0\r\nSec-Fetch-Site: same-origin\r\nContent-Length: %zu\r\n\r\n%s", method,
        path, strlen(body), body);
    int socket = wire_connect(port);

    require(socket >= 0 && wire_send(socket, bytes_of(request)));
    return socket;
}

static void assert_http_answer(int socket, const char *part)
{
    g_autofree char *answer = wire_receive_all(socket);

    assert_contains(answer, part);
}

/* Returns the http-port. */
static int start_with_http(struct server *server)
{
    int port = free_port();
    g_autofree char *text = g_strdup_printf("%d", port);

    require(server_start(server, FLAGS("--http-port", text)));
    return port;
}

static void http_waits_quietly_for_descriptors(void **state)
{
    struct server *server = *state;
    int port = start_with_http(server);
    struct rlimit usual;

    require(prlimit(server->pid, RLIMIT_NOFILE, NULL, &usual) == 0);
    require(prlimit(server->pid, RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}, NULL) == 0);

    int socket = http_send(port, "GET", "/healthz", "");

    assert_false(wire_is_readable(socket, 300));
    require(prlimit(server->pid, RLIMIT_NOFILE, &usual, NULL) == 0);
    assert_http_answer(socket, " 200 OK");

    g_autofree char *output = server_output(server);

    assert_contains(output, "cannot accept HTTP connections for now");
    assert_ptr_equal(strstr(output, "accept"), g_strrstr(output, "accept"));
}

static void stopping_answers_an_http_request_that_is_under_way(void **state)
{
    int port = start_with_http(*state);
    g_autoptr(redisContext) client = client_of(*state);
    g_autoptr(GString) commands = g_string_new("");

    for (int i = 0; i < 70000; i++)
        g_string_append(commands, "ENQUEUE q x\r\n");

    int socket = http_send(port, "POST", "/api/commands", commands->str);

    while (info_number(client, "jobs_ready") == 0 && !wire_is_readable(socket, 0))
        continue;
    assert_int_equal(server_stop(*state, SIGTERM), 0);

    /* It is 503, unless this test was held up until all had run. */
    assert_http_answer(socket, "HTTP/1.0 ");
}

static void http_tells_of_a_long_replay(void **state)
{
    static const char requests[] =
        "GET /api/overview HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n";
    struct server *server = *state;
    g_autoptr(redisContext) producer = client_start(server, NULL);
    int port = free_port();
    g_autofree char *port_text = g_strdup_printf("%d", port);
    g_autofree char *answers = NULL;

    say_many(producer, 200000, "ENQUEUE q a-payload-of-some-length-to-make-the-log-long DELAY 1h");
    for (int tries = 0; tries < 20 && !(answers && strstr(answers, " 503 ")); tries++) {
        int socket;

        g_free(answers);
        server_stop(server, SIGKILL);
        server_spawn(server, FLAGS("--http-port", port_text));
        while ((socket = wire_connect(port)) < 0)
            g_usleep(100);
        wire_send(socket, bytes_of(requests));
        answers = wire_receive_all(socket);
    }
    assert_contains(answers, "HTTP/1.0 503 ");
    assert_contains(answers, "\r\n\r\n-LOADING ");

    g_autoptr(redisContext) client = client_of(server);

    await_info(client, "loading", 0);
    assert_http_answer(http_send(port, "GET", "/healthz", ""), " 200 OK");
}

/* Stops or releases every thread but the loop's. False where tracing is forbidden. */
static bool hold_log_threads(const struct server *server, bool hold)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", server->pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);

    for (const char *name; (name = g_dir_read_name(tasks));) {
        pid_t thread = (pid_t)g_ascii_strtoll(name, NULL, 10);

        if (thread == server->pid)
            continue;
        if (ptrace(hold ? PTRACE_SEIZE : PTRACE_DETACH, thread, NULL, NULL) < 0)
            return false;
        if (hold && ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0)
            waitpid(thread, NULL, __WALL);
    }
    return true;
}

static void http_answers_wait_for_the_commit(void **state)
{
    int port = start_with_http(*state);

    assert_http_answer(http_send(port, "POST", "/api/commands", "ENQUEUE early x\r\n"), "@");
    if (!hold_log_threads(*state, true))
        skip();

    int change = http_send(port, "POST", "/api/commands", "ENQUEUE late x\r\n");
    bool change_left = wire_is_readable(change, 200);
    int overview = http_send(port, "GET", "/api/overview", "");
    bool overview_left = wire_is_readable(overview, 200);

    require(hold_log_threads(*state, false));
    assert_false(change_left);
    assert_false(overview_left);
    assert_http_answer(change, "@");
    assert_http_answer(overview, "early");
}

static void overwrite(const char *path, const char *find, const char *with)
{
    g_autofree char *bytes = NULL;
    size_t size;

    require(g_file_get_contents(path, &bytes, &size, NULL));

    char *found = memmem(bytes, size, find, strlen(find));

    require(found);
    for (size_t i = 0; with[i]; i++)
        found[i] = with[i];
    require(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static void a_torn_tail_is_cut_and_other_damage_is_refused(void **state)
{
    struct server *server = *state;
    g_autofree char *segment = g_build_filename(server->data, "segment-0000000001", NULL);
    g_autoptr(redisContext) first = client_start(server, FLAGS("--appendfsync", "no"));

    say(first, "ENQUEUE q older");
    say(first, "ENQUEUE q newer");
    server_stop(server, SIGKILL);
    overwrite(segment, "newer", "NEWER");

    g_autoptr(redisContext) second = client_start(server, NULL);
    g_autofree char *cut = server_output(server);

    assert_contains(cut, "torn tail");
    assert_string_equal(say(second, "QLEN q"), "1");
    server_stop(server, SIGTERM);
    overwrite(segment, "older", "OLDER");
    assert_false(server_start(server, NULL));
    assert_int_equal(server_stop(server, 0), 1);

    g_autofree char *refusal = server_output(server);

    assert_contains(refusal, "segment-0000000001 is damaged at offset 56");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(it_says_where_it_listens_and_keeps_its_data),
        server_test(what_stops_start_up_is_one_clear_line),
        server_test(each_way_of_stopping_commits_answers_and_exits_0),
        server_test(it_answers_loading_during_a_long_replay),
        server_test(http_waits_quietly_for_descriptors),
        server_test(stopping_answers_an_http_request_that_is_under_way),
        server_test(http_tells_of_a_long_replay),
        server_test(http_answers_wait_for_the_commit),
        server_test(a_torn_tail_is_cut_and_other_damage_is_refused),
    };

    return RUN_TESTS(tests);
}
