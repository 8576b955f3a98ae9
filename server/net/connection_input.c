#include "net/connection_input.h"

#include "base/report.h"
#include "net/system_clock.h"
#include "request/call.h"
#include "request/dispatch.h"

#include <errno.h>
#include <unistd.h>

#define QUICK_REPLY_BYTES KIB
#define BEHIND_BLOCKED_BYTES (128 * MIB)
#define SLICE_US 500

enum {
    REQUESTS_PER_CLOCK_READING = 8
};

static void refuse_request(struct session *session, struct failure *failure, bool fatal)
{
    fail_within(failure, "ERR ");
    session_refuse(session, failure->text);
    if (fatal) {
        report(REPORT_VERBOSE, "closing %s: %s", session->address, failure->text);
        session_close(session);
    }
}

/* Runs one request from the input, and moves past it. False if there is none that can run. */
static bool run_request(struct connection *connection, struct bytes *input)
{
    struct session *session = &connection->session;
    struct parser_limits limits = session_limits(session);
    struct request request;
    struct failure failure;
    size_t used;
    enum parse_result result =
        parser_next(connection->parser, *input, &limits, &request, &used, &failure);

    if (result == PARSE_REQUEST && dispatch_request(session, &request) == DEFERRED) {
        connection->pause = connection_waits_for_room(connection) ? PAUSE_ROOM : PAUSE_DEFERRED;
        return false;
    }
    if (!session->waiter.core)
        connection_release_room(connection);
    if (result == PARSE_REFUSED || result == PARSE_MALFORMED)
        refuse_request(session, &failure, result == PARSE_MALFORMED);
    *input = bytes_after(*input, used);
    return result != PARSE_MORE;
}

/* A change with a short reply is quick. Whatever looks at jobs, or gives many, may not be. */
static bool may_have_been_slow(const struct session *session, size_t reply_start)
{
    return session->reply.buffer.size - reply_start > QUICK_REPLY_BYTES ||
           (session->last_command && !(session->last_command->flags & COMMAND_WRITES));
}

/* Runs a slice of the requests, and returns what is left of them. */
static struct bytes run_requests(struct connection *connection, struct bytes input)
{
    struct session *session = &connection->session;
    int64_t started_us = system_clock_uptime_us();
    size_t reply_start = session->reply.buffer.size;

    service_set_uptime(session->service, started_us);
    connection->pause = PAUSE_NONE;
    for (size_t count = 1; !session->closing && session->service->stop != STOP_NOW; count++) {
        if (session_is_blocked(session))
            connection->pause = PAUSE_BLOCKED;
        else if (input.size == 0)
            break;
        else if (connection_has_too_much_unsent(connection))
            connection->pause = PAUSE_UNREAD;
        else if ((count % REQUESTS_PER_CLOCK_READING == 0 ||
                  (count > 1 && may_have_been_slow(session, reply_start))) &&
                 system_clock_uptime_us() - started_us > SLICE_US)
            connection->pause = PAUSE_SLICE;
        reply_start = session->reply.buffer.size;
        if (connection->pause || !run_request(connection, &input))
            break;
    }
    if (connection->pause == PAUSE_SLICE)
        link_join(&connection->all->runnable, &connection->runnable_link, connection);
    if (connection->pause == PAUSE_DEFERRED)
        link_join(&connection->all->deferred, &connection->deferred_link, connection);
    connection_unsettle(connection);
    return input;
}

void connection_run_leftovers(struct connection *connection)
{
    struct buffer *input = &connection->input;

    connection->consumed =
        input->size - run_requests(connection, connection_leftovers(connection)).size;
    connection->consumed -= buffer_drop_if_most(input, connection->consumed);
    if (input->size == 0)
        buffer_fini(input);
}

void connection_receive(struct connection *connection)
{
    struct buffer *input = &connection->input;
    const size_t room = sizeof connection->all->scratch;
    bool fresh = input->size == 0 && !connection->pause;
    char *data = connection->all->scratch;
    ssize_t size = connection->tls ? tls_read(connection->tls, data, room)
                                   : read(connection->session.descriptor, data, room);

    connection_unsettle(connection);
    connection->ended = size == 0;
    if (size < 0 && errno != EAGAIN && errno != EINTR)
        connection_break_off(connection);
    if (size <= 0)
        return;

    struct bytes received = {data, (size_t)size};

    connection->progressed = true;
    connection->all->service->counters.input_bytes += size;
    if (fresh)
        received = run_requests(connection, received);
    buffer_append(input, received.data, received.size);
    if (!fresh && !connection->pause)
        connection_run_leftovers(connection);
    if (connection->pause == PAUSE_BLOCKED &&
        connection_leftovers(connection).size > BEHIND_BLOCKED_BYTES) {
        session_refuse(&connection->session,
                       "ERR more than 128 MiB of requests wait behind a blocked one");
        session_close(&connection->session);
    }
}
