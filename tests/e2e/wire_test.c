/* The very bytes on a connection. */
#include "support/client.h"
#include "support/wire.h"

#include <sys/socket.h>
#include <unistd.h>

/* Sends the request, and expects these bytes and then the end of the connection. */
static void assert_exchange(const struct server *server, const char *request, const char *expected)
{
    int socket = wire_connect(server->port);

    wire_send(socket, bytes_of(request));

    g_autofree char *replies = wire_receive_all(socket);

    assert_string_equal(replies, expected);
}

static void nulls_have_the_shape_of_what_they_stand_for(void **state)
{
    require(server_start(*state, NULL));
    assert_exchange(
        *state, "TAKE q\nJOB q k\nPEEK q\nCANCEL q k\nBTAKE q TIMEOUT 1ms\nPEEK q COUNT 1\nQUIT\n",
        "*-1\r\n*-1\r\n*-1\r\n$-1\r\n*-1\r\n*0\r\n+OK\r\n");
}

static void a_malformed_request_closes_after_the_replies_before_it(void **state)
{
    require(server_start(*state, NULL));
    assert_exchange(*state, "ENQUEUE q x ID k\r\n*1\r\n+PING\r\nPING\r\n",
                    "$1\r\nk\r\n-ERR Protocol error: expected '$', got '+'\r\n");
}

static void a_client_cannot_forge_a_reply(void **state)
{
    require(server_start(*state, NULL));
    assert_exchange(*state, "\"X\\r\\n+OK\"\nQUIT\n",
                    "-ERR unknown command 'X\\x0d\\x0a+OK'\r\n+OK\r\n");
}

static void a_web_page_cannot_post_commands(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);

    assert_exchange(*state, "POST / HTTP/1.1\r\n\r\nENQUEUE q x\r\n", "");
    assert_exchange(*state, "PUT / HTTP/1.1\r\nHost: localhost\r\n\r\nENQUEUE q x\r\n",
                    "-ERR unknown command 'PUT'; this is delayq, try ENQUEUE\r\n");
    assert_string_equal(say(client, "QLEN q"), "0");
}

static void a_stranger_may_send_only_a_little(void **state)
{
    require(server_start(*state, FLAGS("--requirepass", "secret")));
    assert_exchange(*state, "*11\r\n", "-ERR Protocol error: unauthenticated multibulk length\r\n");
    assert_exchange(*state, "*2\r\n$4\r\nAUTH\r\n$16385\r\n",
                    "-ERR Protocol error: unauthenticated bulk length\r\n");
    assert_exchange(*state, "PING\nAUTH secret\nPING\nQUIT\n",
                    "-NOAUTH Authentication required.\r\n+OK\r\n+PONG\r\n+OK\r\n");
}

static void a_half_close_gets_its_replies_but_no_job(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);
    int socket = wire_connect(((struct server *)*state)->port);

    wire_send(socket, bytes_of("ENQUEUE other x ID k\r\nBTAKE q\r\n"));
    shutdown(socket, SHUT_WR);

    g_autofree char *replies = wire_receive_all(socket);

    assert_string_equal(replies, "$1\r\nk\r\n");
    say(client, "ENQUEUE q x");
    assert_string_equal(say(client, "QLEN q"), "1");
}

static void a_blocked_client_is_seen_to_leave_however_much_it_has_sent(void **state)
{
    const size_t size = 80 * KIB;
    g_autofree char *lines = g_strnfill(size, '\n');
    g_autoptr(redisContext) client = client_start(*state, NULL);

    for (int reset = 0; reset <= 1; reset++) {
        int socket = wire_connect(((struct server *)*state)->port);

        wire_send(socket, bytes_of("BTAKE q\r\n"));
        await_info(client, "blocked_clients", 1);
        wire_send(socket, (struct bytes){lines, size});

        /* Each of these takes a turn, in which the server reads on. */
        for (int i = 0; i < 10; i++)
            assert_int_equal(info_number(client, "blocked_clients"), 1);
        setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){reset, 0},
                   sizeof(struct linger));
        close(socket);
        await_info(client, "connected_clients", 1);
    }
}

static void a_waiter_that_leaves_behind_a_long_pipeline_takes_nothing(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);
    g_autofree char *blank_lines = g_strnfill(4 * MIB, '\n');
    int socket = wire_connect(((struct server *)*state)->port);

    wire_send(socket, bytes_of("BTAKE q NOACK\r\n"));
    wire_send(socket, bytes_of(blank_lines));
    close(socket);
    await_info(client, "connected_clients", 1);
    say(client, "ENQUEUE q x");
    assert_string_equal(say(client, "QLEN q"), "1");
}

static void an_error_is_cut_between_characters(void **state)
{
    g_autoptr(redisContext) client = client_start(*state, NULL);
    g_autofree char *start = g_strnfill(4095, 'x');
    g_autofree char *kept = g_strconcat("error ", start, " result", NULL);

    say(client, "ENQUEUE q x ID k");

    g_autofree char *receipt = take_receipt(client, "TAKE q");

    say(client, "NACK q %s ERROR %s\xc3\xa9", receipt, start);
    assert_contains(say(client, "JOB q k"), kept);
}

static void any_bytes_make_a_queue_an_id_and_a_payload(void **state)
{
    const size_t size = 8 * MIB;
    g_autofree char *bytes = g_malloc(size + 1);
    g_autoptr(redisContext) client = client_start(*state, NULL);

    for (size_t i = 0; i <= size; i++)
        bytes[i] = (char)(i * 7);
    assert_contains(say(client, "ENQUEUE q %b", bytes, size + 1), "max-payload");
    assert_contains(say(client, "ENQUEUE %b x", bytes, (size_t)256), "1 to 255 bytes");
    say(client, "ENQUEUE %b %b ID %b", bytes, (size_t)255, bytes, size, bytes + 1, (size_t)255);
    server_stop(*state, SIGKILL);

    g_autoptr(redisContext) again = client_start(*state, NULL);
    g_autoptr(redisReply) job = redisCommand(again, "TAKE %b", bytes, (size_t)255);

    require(job->elements == 6 && job->element[2]->len == size);
    assert_memory_equal(job->element[1]->str, bytes + 1, 255);
    assert_memory_equal(job->element[2]->str, bytes, size);
}

static void a_long_pipeline_can_be_written_before_any_is_read(void **state)
{
    const int count = 200000;
    g_autoptr(redisContext) client = client_start(*state, NULL);

    for (int i = 0; i < count; i++)
        redisAppendCommand(client, "ENQUEUE q x ID %d", i);
    for (int i = 0; i < count; i++)
        assert_int_equal(g_ascii_strtoll(hear(client), NULL, 10), i);
    assert_string_equal(say(client, "PURGE q ALL"), "200000");
    assert_string_equal(say(client, "DBSIZE"), "0");
}

static redisReply *ack_many(redisContext *client, const char *receipt, int count,
                            const char *result)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();

    g_ptr_array_add(words, "ACK");
    g_ptr_array_add(words, "q");
    for (int i = 0; i < count; i++)
        g_ptr_array_add(words, (char *)receipt);
    g_ptr_array_add(words, "RESULT");
    g_ptr_array_add(words, (char *)result);
    return redisCommandArgv(client, (int)words->len, (const char **)words->pdata, NULL);
}

static void copies_of_a_result_are_bounded(void **state)
{
    g_autofree char *result = g_strnfill(MIB, 'x');
    g_autoptr(redisContext) client = client_start(*state, NULL);

    say(client, "ENQUEUE q x ID k KEEP 1h LEASE 1h");

    g_autofree char *receipt = take_receipt(client, "TAKE q");
    g_autoptr(redisReply) refusal = ack_many(client, receipt, 65, result);

    assert_contains(refusal->str, "ERR RESULT");
    say(client, "MULTI");
    for (int i = 0; i < 9; i++)
        freeReplyObject(ack_many(client, receipt, 64, result));
    assert_contains(say(client, "EXEC"), "-EXECABORT");
    assert_string_equal(say(client, "ACK q %s %s RESULT %s", receipt, receipt, result), "1");
}

static void a_transaction_stops_showing_jobs_but_not_changing_them(void **state)
{
    g_autofree char *payload = g_strnfill(8 * MIB, 'x');
    g_autoptr(redisContext) client = client_start(*state, NULL);

    say(client, "ENQUEUE q %s ID k", payload);
    say(client, "MULTI");
    say_many(client, 33, "JOB q k");
    say(client, "TAKE q");
    say(client, "CANCEL q k");

    g_autoptr(redisReply) replies = redisCommand(client, "EXEC");

    require(replies->elements == 35);
    assert_int_equal(replies->element[31]->type, REDIS_REPLY_ARRAY);
    assert_contains(replies->element[32]->str, "256 MiB");
    assert_contains(replies->element[33]->str, "256 MiB");
    assert_string_equal(replies->element[34]->str, "ready");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        server_test(nulls_have_the_shape_of_what_they_stand_for),
        server_test(a_malformed_request_closes_after_the_replies_before_it),
        server_test(a_client_cannot_forge_a_reply),
        server_test(a_web_page_cannot_post_commands),
        server_test(a_stranger_may_send_only_a_little),
        server_test(a_half_close_gets_its_replies_but_no_job),
        server_test(a_blocked_client_is_seen_to_leave_however_much_it_has_sent),
        server_test(a_waiter_that_leaves_behind_a_long_pipeline_takes_nothing),
        server_test(an_error_is_cut_between_characters),
        server_test(any_bytes_make_a_queue_an_id_and_a_payload),
        server_test(a_long_pipeline_can_be_written_before_any_is_read),
        server_test(copies_of_a_result_are_bounded),
        server_test(a_transaction_stops_showing_jobs_but_not_changing_them),
    };

    return RUN_TESTS(tests);
}
