#include "net/connection.h"

#include "base/report.h"
#include "cluster/node.h"
#include "net/connection_input.h"
#include "net/system_clock.h"
#include "request/payload_reply.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SEND_SLICE_BYTES (2 * MIB)
#define READ_AHEAD_BYTES (64 * KIB) /* behind a request that cannot run yet */
#define KEPT_BUFFER_BYTES (16 * KIB)

static struct connection *take_first(GQueue *list)
{
    struct connection *connection = list->head->data;

    link_leave(list, list->head);
    return connection;
}

static bool is_present(struct session *session)
{
    struct pollfd socket = {.fd = session->descriptor, .events = POLLRDHUP};

    return !CONTAINER_OF(session, struct connection, session)->ended && poll(&socket, 1, 0) <= 0;
}

static void on_readable(evutil_socket_t descriptor, short what, void *context)
{
    struct connection *connection = context;

    (void)descriptor;
    (void)what;
    if (connection->session.closing)
        return;

    struct connections *all = connection->all;
    const struct core *core = store_core(all->service->store);
    size_t logged = core->records.size;

    connection_receive(connection);
    if (core->records.size > logged)
        pacing_note_client(&all->pacing);
}

static void on_writable(evutil_socket_t descriptor, short what, void *context)
{
    struct connection *connection = context;

    (void)descriptor;
    (void)what;
    if (connection->tls && tls_read_needs_write(connection->tls))
        connection_receive(connection);
    connection_unsettle(connection);
}

/* On a busy server the time can run out before its replies have come to their limit. */
static bool has_waiting_pipeline(const struct connection *connection)
{
    return connection->pause == PAUSE_UNREAD ||
           (connection->writer_added && connection->pause && connection->pause != PAUSE_BLOCKED);
}

static void on_stall(evutil_socket_t none, short what, void *context)
{
    struct connection *connection = context;

    (void)none;
    (void)what;
    if (has_waiting_pipeline(connection))
        report(REPORT_WARNING,
               "closing %s, which has read no replies for client-timeout while more of its "
               "requests wait; send long pipelines in parts",
               connection->session.address);
    else
        report(REPORT_VERBOSE, "closing %s, which has stalled for longer than client-timeout",
               connection->session.address);
    connection_break_off(connection);
}

static void wake(struct session *session)
{
    struct connection *connection = CONTAINER_OF(session, struct connection, session);

    connection_release_room(connection);
    if (connection->input.size > 0)
        link_join(&connection->all->runnable, &connection->runnable_link, connection);
    else
        connection->pause = PAUSE_NONE;
    connection_unsettle(connection);
}

static bool reserve(struct session *session, size_t bytes)
{
    struct connection *connection = CONTAINER_OF(session, struct connection, session);

    if (bytes <= SMALL_REPLY_BYTES)
        return true;
    connection_unsettle(connection);
    return reply_room_reserve(&connection->all->room, &connection->claim, bytes);
}

static bool has_ample_room(struct session *session)
{
    struct connection *connection = CONTAINER_OF(session, struct connection, session);

    return reply_room_is_ample(&connection->all->room, &connection->claim);
}

static const struct session_methods session_methods = {is_present, wake, reserve, has_ample_room};

void connection_open(struct connections *all, int descriptor, const struct address *peer,
                     struct tls *tls)
{
    struct connection *connection = g_new(struct connection, 1);
    struct address local = address_of_socket(descriptor);
    bool over_unix = local.storage.ss_family == AF_UNIX;
    g_autofree char *own = g_strconcat(address_format(&local).text, over_unix ? ":0" : "", NULL);

    *connection = (struct connection){.all = all, .tls = tls, .parser = parser_new()};
    service_set_uptime(all->service, system_clock_uptime_us());
    session_init(&connection->session, all->service, &session_methods,
                 over_unix ? own : address_format(peer).text, own);
    connection->session.descriptor = descriptor;
    event_assign(&connection->reader, all->base, descriptor, EV_READ | EV_PERSIST, on_readable,
                 connection);
    event_assign(&connection->writer, all->base, descriptor, EV_WRITE | EV_PERSIST, on_writable,
                 connection);
    evtimer_assign(&connection->stall_timer, all->base, on_stall, connection);
    connection_unsettle(connection);
}

static void connection_free(struct connection *connection)
{
    struct connections *all = connection->all;
    int descriptor = connection->session.descriptor;

    event_del(&connection->reader);
    event_del(&connection->writer);
    event_del(&connection->stall_timer);
    link_leave(&all->runnable, &connection->runnable_link);
    link_leave(&all->deferred, &connection->deferred_link);
    link_leave(&all->unsettled, &connection->unsettled_link);
    link_leave(&all->held, &connection->held_link);
    link_leave(&all->unfilled, &connection->unfilled_link);
    link_leave(&all->limited, &connection->limited_link);
    reply_room_leave(&all->room, &connection->claim);
    session_fini(&connection->session);
    g_clear_pointer(&connection->tls, tls_free);

    /* Closing with input unread would reset the connection, and might lose the last replies. */
    for (int i = 0;
         i < 16 && !connection->ended && read(descriptor, all->scratch, sizeof all->scratch) > 0;
         i++)
        continue;
    close(descriptor);
    parser_free(connection->parser);
    buffer_fini(&connection->input);
    g_free(connection);
}

static size_t sendable_end(const struct connection *connection)
{
    const struct reply *reply = &connection->session.reply;

    return reply->gaps.head ? MIN(connection->held.released, reply_whole_bytes(reply))
                            : connection->held.released;
}

/* A socket is writable only once much of it is free, so sends alone would miss a slow reader. */
static void note_stall(struct connection *connection, size_t sent_bytes)
{
    size_t before = connection->socket_bytes + sent_bytes;
    int socket_bytes = 0;

    ioctl(connection->session.descriptor, SIOCOUTQ, &socket_bytes);
    connection->socket_bytes = (size_t)socket_bytes;
    reply_room_note_stall(&connection->all->room, &connection->claim,
                          before - MIN(before, connection->socket_bytes), system_clock_uptime_us());
}

static void transmit(struct connection *connection)
{
    struct buffer *output = &connection->session.reply.buffer;
    size_t start = connection->sent;

    while (connection->sent < sendable_end(connection) &&
           connection->sent - start < SEND_SLICE_BYTES) {
        const char *data = output->data + connection->sent;
        size_t size = MIN(sendable_end(connection) - connection->sent, SEND_SLICE_BYTES);
        ssize_t written = connection->tls
                              ? tls_write(connection->tls, data, size)
                              : send(connection->session.descriptor, data, size, MSG_NOSIGNAL);

        if (written < 0) {
            connection->broken |= errno != EAGAIN && errno != EINTR;
            break;
        }
        connection->sent += (size_t)written;
        connection->progressed = true;
        connection->all->service->counters.output_bytes += written;
    }
    if (connection->sent < sendable_end(connection))
        note_stall(connection, connection->sent - start);
    else
        reply_room_end_stall(&connection->all->room, &connection->claim);

    size_t dropped = reply_drop_if_most(&connection->session.reply, connection->sent);

    held_replies_shift(&connection->held, dropped);
    connection->sent -= dropped;
    if (output->size == 0)
        buffer_clear(output, KEPT_BUFFER_BYTES);
}

static bool wants_output(const struct connection *connection)
{
    return connection->sent < sendable_end(connection) ||
           (connection->tls && tls_read_needs_write(connection->tls));
}

/* A blocked client is always read, since its leaving comes behind all that it has sent. */
static bool wants_input(const struct connection *connection)
{
    return !connection->ended && !connection->session.closing &&
           (!connection->pause || connection->pause == PAUSE_BLOCKED ||
            connection_leftovers(connection).size < READ_AHEAD_BYTES);
}

static void watch(struct event *event, bool *added, bool wanted)
{
    if (wanted && !*added)
        event_add(event, NULL);
    else if (!wanted && *added)
        event_del(event);
    *added = wanted;
}

/* Sending a byte now and then puts off the deadline, but not for one that has yet to log in. */
static void watch_for_stall(struct connection *connection)
{
    const struct session *session = &connection->session;
    int64_t timeout_us = session->service->settings->client_timeout_us;
    bool stranger = session_needs_login(session) || (connection->tls && !session->last_command);
    bool unfinished =
        !connection->pause && (connection->input.size > 0 || parser_is_midway(connection->parser));
    bool wanted = timeout_us > 0 && (stranger || unfinished || connection->writer_added);

    if (wanted && (!connection->stall_added || (connection->progressed && !stranger)))
        event_add(&connection->stall_timer,
                  &(struct timeval){timeout_us / SECONDS(1), timeout_us % SECONDS(1)});
    else if (!wanted && connection->stall_added)
        event_del(&connection->stall_timer);
    connection->stall_added = wanted;
    connection->progressed = false;
}

static void fill_gaps(struct connection *connection)
{
    if (!payload_reply_fill(&connection->session.reply)) {
        report(REPORT_WARNING, "closing %s, whose reply has a payload that cannot be read",
               connection->session.address);
        connection_break_off(connection);
    } else if (connection->session.reply.gaps.head) {
        link_join(&connection->all->unfilled, &connection->unfilled_link, connection);
    }
}

static void settle(struct connection *connection, uint64_t horizon)
{
    struct connections *all = connection->all;
    struct session *session = &connection->session;

    if (session->reply.gaps.head)
        fill_gaps(connection);

    /* As in Redis, a client that hangs up while it is blocked has left. */
    if (connection->ended && !session->closing && (!connection->pause || session->waiter.core))
        session_close(session);
    link_leave(&all->unsettled, &connection->unsettled_link);
    held_replies_add(&connection->held, horizon, session->reply.buffer.size, all->committed);
    if (!connection->broken)
        transmit(connection);
    if (connection->broken || (session->closing && session->reply.buffer.size == 0)) {
        connection_free(connection);
        return;
    }
    connection_count_replies(connection);

    /* A waiter that has been granted room may have found no job to use it for. */
    if (connection->pause == PAUSE_BLOCKED && !session->pins &&
        !connection_waits_for_room(connection))
        connection_release_room(connection);
    if (connection->held.count > 0)
        link_join(&all->held, &connection->held_link, connection);
    if (connection->pause == PAUSE_UNREAD && !connection_has_too_much_unsent(connection))
        link_join(&all->runnable, &connection->runnable_link, connection);
    else if (connection->pause == PAUSE_UNREAD && reply_room_is_full(&all->room))
        link_join(&all->limited, &connection->limited_link, connection);
    watch(&connection->reader, &connection->reader_added, wants_input(connection));
    watch(&connection->writer, &connection->writer_added, wants_output(connection));
    watch_for_stall(connection);
}

static void resume_each(GQueue *list)
{
    for (unsigned count = list->length; count > 0 && list->head; count--)
        connection_run_leftovers(take_first(list));
}

void connections_resume(struct connections *all)
{
    resume_each(&all->deferred);
    resume_each(&all->runnable);
}

static void on_room_timer(evutil_socket_t none, short what, void *context)
{
    (void)none;
    (void)what;
    ((struct connections *)context)->has_room_timer = false;
}

static void close_stalled(struct connections *all)
{
    int64_t at_us;

    while ((at_us = reply_room_closes_at_us(&all->room)) <= all->service->uptime_us) {
        struct connection *connection =
            CONTAINER_OF(all->room.stalled.head->data, struct connection, claim);

        note_stall(connection, 0);
        if (connection->claim.stalled_us > all->service->uptime_us - STALL_US)
            continue;
        report(REPORT_WARNING, "closing %s, which does not read its replies while others wait",
               connection->session.address);
        connection_free(connection);
    }
    if (at_us == NEVER_US || all->has_room_timer)
        return;

    int64_t wait_us = at_us - all->service->uptime_us;

    all->has_room_timer = true;
    event_base_once(all->base, -1, EV_TIMEOUT, on_room_timer, all,
                    &(struct timeval){wait_us / SECONDS(1), wait_us % SECONDS(1)});
}

/* Those that get room use it in the next turn. */
static void share_room(struct connections *all)
{
    close_stalled(all);
    reply_room_begin_turn(&all->room);
    for (struct room_claim *claim; (claim = reply_room_grant(&all->room));) {
        struct connection *connection = CONTAINER_OF(claim, struct connection, claim);

        waiter_retry(&connection->session.waiter);
        link_join(&all->runnable, &connection->runnable_link, connection);
    }
    while (all->limited.head && !reply_room_is_full(&all->room)) {
        struct connection *connection = take_first(&all->limited);

        if (connection->pause == PAUSE_UNREAD)
            link_join(&all->runnable, &connection->runnable_link, connection);
    }
}

void connections_settle(struct connections *all)
{
    const struct store *store = all->service->store;

    if (all->committed != store_committed(store)) {
        all->committed = store_committed(store);
        for (unsigned count = all->held.length; count > 0; count--)
            settle(take_first(&all->held), node_horizon(all->service));
    }
    while (all->unsettled.head)
        settle(all->unsettled.head->data, node_horizon(all->service));
    share_room(all);
}

void connections_note_reads(struct connections *all)
{
    while (all->unfilled.head)
        connection_unsettle(take_first(&all->unfilled));
}

void connections_stop(struct connections *all)
{
    for (GList *link = all->service->sessions.head; link; link = link->next)
        session_note_stop(link->data);
}

void connections_abort(struct connections *all)
{
    for (GList *link = all->service->sessions.head, *next; link; link = next) {
        next = link->next;
        connection_free(CONTAINER_OF(link->data, struct connection, session));
    }
}
