/* A disk whose syncs hang, by a stand-in. */
#include "support/client.h"
#include "support/wire.h"

#include <signal.h>
#include <unistd.h>

/* Returns the http-port. */
static int start_stand_in(struct server *server, const char *appendfsync)
{
    int port = free_port();
    g_autofree char *port_text = g_strdup_printf("%d", port);
    g_autofree char *path = g_build_filename(server->home, "hang", NULL);

    g_free(server->program);
    server->program = built_path("tests/stand-in-server");
    g_setenv("STAND_IN_CLOCK", server->data, true);
    g_setenv("STAND_IN_HANG", path, true);
    require(server_start(server, FLAGS("--http-port", port_text, "--appendfsync", appendfsync)));
    return port;
}

static void set_hanging(bool hanging)
{
    const char *path = g_getenv("STAND_IN_HANG");

    require(hanging ? g_file_set_contents(path, "", 0, NULL) : unlink(path) == 0);
}

static int teardown(void **state)
{
    unlink(g_getenv("STAND_IN_HANG"));
    return server_teardown(state);
}

static bool page_has(int port, const char *path, const char *part)
{
    g_autofree char *request = g_strdup_printf("GET %s HTTP/1.0\r\n\r\n", path);
    int socket = wire_connect(port);

    require(socket >= 0 && wire_send(socket, bytes_of(request)));

    g_autofree char *answer = wire_receive_all(socket);

    return strstr(answer, part) != NULL;
}

static bool log_has(const struct server *server, const char *part)
{
    g_autofree char *output = server_output(server);

    return strstr(output, part) != NULL;
}

#define await(condition)                                                                           \
    for (int waited_ms = 0; !(condition); waited_ms += 20, g_usleep(20000))                        \
    require(waited_ms < WIRE_PATIENCE_MS)

/* Returns whether the reply comes within the time. */
static bool enqueue(redisContext *client, int wait_ms)
{
    send_only(client, "ENQUEUE q x");
    return wire_is_readable(client->fd, wait_ms) && hear(client)[0] == '@';
}

static void a_sync_that_hangs_is_reported(void **state)
{
    struct server *server = *state;
    int port = start_stand_in(server, "always");
    g_autoptr(redisContext) client = client_of(server);

    set_hanging(true);
    assert_false(enqueue(client, 100));
    await(page_has(port, "/healthz", " 503 "));
    assert_true(page_has(port, "/healthz", "\r\n\r\nthe disk does not answer\n"));
    assert_true(page_has(port, "/metrics", "\ndelayq_log_stalled 1\n"));
    await(log_has(server, "has not finished after"));

    set_hanging(false);
    assert_int_equal(hear(client)[0], '@');
    await(page_has(port, "/healthz", " 200 "));
    await(log_has(server, "the disk answers again"));
    assert_int_equal(info_number(client, "log_stalled"), 0);
}

static void everysec_replies_go_on_during_a_sync_but_not_for_ever(void **state)
{
    struct server *server = *state;
    int port = start_stand_in(server, "everysec");
    g_autoptr(redisContext) client = client_of(server);
    int64_t jobs = 0;

    set_hanging(true);

    /* The report comes half-way to the bound, so a sync has long been hanging by then. */
    for (; !page_has(port, "/healthz", " 503 "); jobs++, g_usleep(50000))
        require(jobs < 600 && enqueue(client, WIRE_PATIENCE_MS));
    require(enqueue(client, WIRE_PATIENCE_MS));
    assert_int_equal(info_number(client, "log_stalled"), 1);
    for (jobs++; enqueue(client, 1000); jobs++, g_usleep(50000))
        require(jobs < 600);

    set_hanging(false);
    assert_int_equal(hear(client)[0], '@');
    server_stop(server, SIGKILL);

    g_autoptr(redisContext) later = client_start(server, NULL);

    assert_int_equal(info_number(later, "jobs_ready"), jobs + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_sync_that_hangs_is_reported, server_setup, teardown),
        cmocka_unit_test_setup_teardown(everysec_replies_go_on_during_a_sync_but_not_for_ever,
                                        server_setup, teardown),
    };

    return RUN_TESTS(tests);
}
