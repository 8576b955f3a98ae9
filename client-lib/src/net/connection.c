#include "net/connection.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "net/tls.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 16 * 1024, /* a whole TLS record, so that none is left where poll cannot see it */
    WRITE_BYTES = 256 * 1024,
    LEAST_PATIENCE_MS = 1000,
    TAKEOVER_MS = 250
};

static redisContext *open_socket(const struct address *address, bool blocking,
                                 struct timeval timeout)
{
    if (!blocking)
        return address->port ? redisConnectNonBlock(address->name, address->port)
                             : redisConnectUnixNonBlock(address->name);
    return address->port ? redisConnectWithTimeout(address->name, address->port, timeout)
                         : redisConnectUnixWithTimeout(address->name, timeout);
}

static bool prepare(struct connection *connection)
{
    struct ssl_ctx_st *tls = connection->endpoint->url.tls;
    int descriptor = connection->context->fd;

    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    if (connection->address.port && redisEnableKeepAlive(connection->context) != REDIS_OK)
        return false;
    connection->tls = tls ? tls_new(tls, connection->address.name, descriptor) : NULL;
    connection->output = evbuffer_new();
    return (!tls || connection->tls) && connection->output;
}

static struct connection *open_connection(const struct endpoint *endpoint,
                                          const struct address *address, bool blocking,
                                          struct error *error)
{
    struct connection *connection = malloc(sizeof *connection);
    redisContext *context =
        connection ? open_socket(address, blocking, timeval_of(endpoint->connect_timeout_ms))
                   : NULL;

    if (connection)
        *connection =
            (struct connection){endpoint, *address, context, .failover_timeout_ms = DELAYQ_FOREVER};
    if (context && !context->err && prepare(connection))
        return connection;
    address_fail(address, context && context->err ? context->errstr : "out of memory", error);
    connection_free(connection);
    return NULL;
}

delayq_status connection_new(const struct endpoint *endpoint, const struct address *address,
                             bool blocking, struct connection **made, struct error *error)
{
    struct request requests[GREETING_REQUESTS];
    size_t count;
    delayq_status status = endpoint_greet(endpoint, requests, &count, error);

    *made = status ? NULL : open_connection(endpoint, address, blocking, error);
    for (size_t i = 0; i < count; i++) {
        if (*made && !requests[i].flaw && connection_queue(*made, &requests[i])) {
            (*made)->greetings_left++;
        } else if (*made) {
            address_fail(address, "out of memory", error);
            connection_free(*made);
            *made = NULL;
        }
        request_fini(&requests[i]);
    }
    return status || *made ? status : DELAYQ_E_CONNECTION;
}

void connection_free(struct connection *connection)
{
    if (!connection)
        return;
    tls_free(connection->tls);
    redisFree(connection->context);
    if (connection->output)
        evbuffer_free(connection->output);
    free(connection);
}

bool connection_queue(struct connection *connection, struct request *request)
{
    delayq_bytes bytes = request_serialize(request);

    return evbuffer_add(connection->output, bytes.data, bytes.size) == 0;
}

/* As tls_transfer, with or without TLS. */
static ssize_t transfer(struct connection *connection, bool writing, void *data, size_t size,
                        struct error *cause)
{
    bool *needs_room = writing ? &connection->write_needs_room : &connection->read_needs_room;
    int descriptor = connection->context->fd;

    if (connection->tls)
        return tls_transfer(connection->tls, writing, data, size, needs_room, cause);

    ssize_t done = writing ? send(descriptor, data, size, 0) : recv(descriptor, data, size, 0);
    bool must_wait = done < 0 && errno == EAGAIN;

    *needs_room = writing && must_wait;
    if (done > 0 || must_wait)
        return GREATEST(done, 0);
    fail_for_errno(cause, done < 0 ? errno : 0);
    return -1;
}

delayq_status connection_write(struct connection *connection, struct error *error)
{
    for (size_t size; (size = LEAST(evbuffer_get_length(connection->output), WRITE_BYTES)) > 0;) {
        void *data = evbuffer_pullup(connection->output, (ssize_t)size);

        if (!data)
            return address_fail(&connection->address, "out of memory", error);

        ssize_t done = transfer(connection, true, data, size, error);

        if (done <= 0)
            return done < 0 ? address_fail(&connection->address, error->text, error) : DELAYQ_OK;
        evbuffer_drain(connection->output, (size_t)done);
    }
    return DELAYQ_OK;
}

delayq_status connection_read(struct connection *connection, struct error *error)
{
    char data[READ_BYTES];
    ssize_t done = transfer(connection, false, data, sizeof data, error);

    if (done < 0)
        return address_fail(&connection->address, error->text, error);
    if (redisReaderFeed(connection->context->reader, data, (size_t)done) != REDIS_OK)
        return address_fail(&connection->address, connection->context->reader->errstr, error);
    return DELAYQ_OK;
}

delayq_status connection_next_reply(struct connection *connection, redisReply **reply,
                                    struct error *error)
{
    if (redisReaderGetReply(connection->context->reader, (void **)reply) != REDIS_OK)
        return address_fail(&connection->address, connection->context->reader->errstr, error);
    return DELAYQ_OK;
}

static delayq_status await_socket(const struct connection *connection, int64_t idle_timeout_ms,
                                  struct error *error)
{
    struct pollfd wanted = {.fd = connection->context->fd,
                            .events =
                                connection_needs_room(connection) ? POLLIN | POLLOUT : POLLIN};
    int64_t deadline_ms = deadline_after(idle_timeout_ms);

    for (int64_t left_ms = idle_timeout_ms; left_ms > 0; left_ms = deadline_ms - clock_ms()) {
        if (poll(&wanted, 1, (int)LEAST(left_ms, INT32_MAX)) > 0)
            return DELAYQ_OK;
    }
    return address_fail(&connection->address, "no reply in time", error);
}

delayq_status connection_await_reply(struct connection *connection, int64_t idle_timeout_ms,
                                     redisReply **reply, struct error *error)
{
    delayq_status status = connection_next_reply(connection, reply, error);

    while (!status && !*reply) {
        status = connection_write(connection, error);
        status = status ? status : await_socket(connection, idle_timeout_ms, error);
        status = status ? status : connection_read(connection, error);
        status = status ? status : connection_next_reply(connection, reply, error);
    }
    return status;
}

/* Reads a setting such as "3s" or "1s500ms". A minute or more is as good as for ever. */
static int64_t milliseconds_in(const char *setting)
{
    int64_t total_ms = 0;

    for (char *unit; setting && *setting; setting = strchr(unit, 's') + 1) {
        int64_t count = strtoll(setting, &unit, 10);

        if (count < 1 || count > 999 || (unit[0] != 's' && strcmp(unit, "ms") != 0))
            return DELAYQ_FOREVER;
        total_ms += unit[0] == 's' ? count * 1000 : count;
    }
    return total_ms > 0 ? total_ms : DELAYQ_FOREVER;
}

delayq_status connection_check_greeting(struct connection *connection, redisReply *reply,
                                        struct error *error)
{
    delayq_status status = DELAYQ_OK;

    if (--connection->greetings_left == 0 && connection->endpoint->follows_failover_timeout)
        connection->failover_timeout_ms = milliseconds_in(
            delayq_reply_text(delayq_reply_field(reply_public(reply), "failover-timeout")).data);
    else
        status = address_status_of_greeting(&connection->address, reply, error);
    if (status == DELAYQ_E_AUTH)
        endpoint_explain_login(connection->endpoint, error);
    connection->is_accepted = !status && connection->greetings_left == 0;
    freeReplyObject(reply);
    return status;
}

/*
 * A leader that has been silent for its failover-timeout is being replaced. Until that is done, the
 * standbys would only redirect to it.
 */
int64_t connection_reply_timeout_ms(const struct connection *connection,
                                    const struct request *request)
{
    int64_t silence_ms = connection->endpoint->reply_timeout_ms;

    if (request->is_urgent && connection->failover_timeout_ms < silence_ms - TAKEOVER_MS)
        silence_ms = GREATEST(connection->failover_timeout_ms + TAKEOVER_MS, LEAST_PATIENCE_MS);
    return request->waits_ms == DELAYQ_FOREVER ? DELAYQ_FOREVER : request->waits_ms + silence_ms;
}

bool connection_is_open_to(const struct connection *connection, const struct address *address)
{
    return connection && connection->is_accepted && address_equal(&connection->address, address) &&
           poll(&(struct pollfd){.fd = connection->context->fd, .events = POLLRDHUP}, 1, 0) <= 0;
}
