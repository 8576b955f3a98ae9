#include "support/client.h"

#include <errno.h>
#include <inttypes.h>

enum {
    PATIENCE_SECONDS = 60,
    PIPELINE = 1000
};

redisContext *client_try(int port)
{
    redisContext *client = redisConnect("127.0.0.1", port);

    if (!client->err && redisSetTimeout(client, (struct timeval){PATIENCE_SECONDS, 0}) == REDIS_OK)
        return client;
    redisFree(client);
    return NULL;
}

redisContext *client_of(const struct server *server)
{
    redisContext *client = client_try(server->port);

    require(client);
    return client;
}

redisContext *client_start(struct server *server, const char *const *flags)
{
    if (!server_start(server, flags))
        fail_test("the server did not start: %s", server_output(server));
    return client_of(server);
}

static void show(GString *text, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ARRAY) {
        g_string_append_c(text, '[');
        for (size_t i = 0; i < reply->elements; i++)
            show(g_string_append(text, i > 0 ? " " : ""), reply->element[i]);
        g_string_append_c(text, ']');
    } else if (reply->type == REDIS_REPLY_INTEGER) {
        g_string_append_printf(text, "%lld", reply->integer);
    } else {
        g_string_append(text, reply->type == REDIS_REPLY_ERROR ? "-" : "");
        g_string_append(text, reply->type == REDIS_REPLY_NIL ? "nil" : reply->str);
    }
}

const char *hear(redisContext *client)
{
    static GPrivate latest = G_PRIVATE_INIT(g_free);
    g_autoptr(redisReply) reply = NULL;
    GString *text = g_string_new("");

    if (redisGetReply(client, (void **)&reply) == REDIS_OK)
        show(text, reply);
    else
        g_string_append(text,
                        errno == EAGAIN && client->err == REDIS_ERR_IO ? "no answer" : "closed");
    g_private_replace(&latest, g_string_free(text, false));
    return g_private_get(&latest);
}

const char *say(redisContext *client, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    redisvAppendCommand(client, format, arguments);
    va_end(arguments);
    return hear(client);
}

void send_only(redisContext *client, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    redisvAppendCommand(client, format, arguments);
    va_end(arguments);
    for (int done = 0; !done;)
        require(redisBufferWrite(client, &done) == REDIS_OK);
}

void say_many(redisContext *client, int count, const char *format)
{
    for (int first = 0; first < count; first += PIPELINE) {
        int end = MIN(first + PIPELINE, count);

        for (int i = first; i < end; i++)
            redisAppendCommand(client, format, i, i);
        for (int i = first; i < end; i++) {
            const char *reply = hear(client);

            if (reply[0] == '-' || client->err)
                fail_test("%s: %s", format, reply);
        }
    }
}

char *take_receipt(redisContext *client, const char *command)
{
    g_autoptr(redisReply) job = redisCommand(client, command);

    require(job && job->type == REDIS_REPLY_ARRAY && job->elements == 6);
    return g_strdup(job->element[3]->str);
}

int64_t info_number(redisContext *client, const char *field)
{
    g_autofree char *label = g_strdup_printf("\n%s:", field);
    const char *line = strstr(say(client, "INFO"), label);

    require(line);
    return g_ascii_strtoll(line + strlen(label), NULL, 10);
}

void await_info(redisContext *client, const char *field, int64_t value)
{
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_SECONDS * G_USEC_PER_SEC;

    while (info_number(client, field) != value) {
        if (g_get_monotonic_time() > deadline_us)
            fail_test("%s is %" PRId64 ", not %" PRId64, field, info_number(client, field), value);
        g_usleep(1000);
    }
}
