#include "http/connection_limit.h"

#include "base/report.h"
#include "net/address.h"
#include "net/sockets.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#define IDLE_MAX_US MINUTES(1)
#define UNREAD_MAX_BYTES (2 * MIB)

static const struct timeval accept_pause = {.tv_usec = 100000};

struct connection_limit {
    struct evhttp *server;
    const struct settings *settings;
    struct tls_context *tls; /* NULL for plain HTTP */
    size_t most;
    GPtrArray *listeners;
    GQueue arrivals;    /* bufferevents, whose connections libevent has yet to make */
    GQueue connections; /* longest quiet first */
    struct event *admit;
    bool starved; /* the latest accept failed */
};

static void set_accepting(struct connection_limit *limit, bool accepting)
{
    for (size_t i = 0; i < limit->listeners->len; i++)
        (accepting ? evconnlistener_enable : evconnlistener_disable)(limit->listeners->pdata[i]);
}

/*
 * libevent does not bound the line that gives a chunk's size. A read watermark would, but when it
 * is reached and nothing is consumed, libevent calls itself back for ever.
 */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *stream)
{
    if (change->n_added > 0 && evbuffer_get_length(input) > UNREAD_MAX_BYTES)
        bufferevent_trigger_event(stream, BEV_EVENT_READING | BEV_EVENT_EOF,
                                  BEV_TRIG_DEFER_CALLBACKS);
}

/* Accepting stops until this one is counted, or a burst could use up the descriptors. */
static struct bufferevent *on_arrival(struct event_base *base, void *context)
{
    struct connection_limit *limit = context;

    /* Were evhttp to close the socket, the stream would use it once more afterwards. */
    struct bufferevent *stream = limit->tls
                                     ? tls_stream_new(limit->tls, base)
                                     : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    int64_t idle_us = limit->settings->client_timeout_us;

    idle_us = idle_us > 0 ? MIN(idle_us, IDLE_MAX_US) : IDLE_MAX_US;
    evhttp_set_timeout_tv(limit->server,
                          &(struct timeval){idle_us / SECONDS(1), idle_us % SECONDS(1)});
    evbuffer_add_cb(bufferevent_get_input(stream), on_input, stream);
    bufferevent_incref(stream);
    g_queue_push_tail(&limit->arrivals, stream);
    limit->starved = false;
    set_accepting(limit, false);
    event_active(limit->admit, 0, 0);
    return stream;
}

static void on_close(struct evhttp_connection *connection, void *context)
{
    struct connection_limit *limit = context;

    g_queue_remove(&limit->connections, connection);
    if (limit->tls)
        tls_stream_end(evhttp_connection_get_bufferevent(connection));
}

/* As if the peer had left, which libevent can take at any point in a request. */
static void evict(struct evhttp_connection *connection)
{
    bufferevent_trigger_event(evhttp_connection_get_bufferevent(connection),
                              BEV_EVENT_READING | BEV_EVENT_EOF, 0);
}

static void on_admit(evutil_socket_t none, short what, void *context)
{
    struct connection_limit *limit = context;

    (void)none;
    (void)what;
    for (struct bufferevent *stream; (stream = g_queue_pop_head(&limit->arrivals));) {
        void *connection;

        /* Before its first request, this is the only way to a connection. */
        bufferevent_getcb(stream, NULL, NULL, NULL, &connection);
        bufferevent_decref(stream);
        if (!connection)
            continue;
        if (limit->connections.length >= limit->most)
            evict(g_queue_pop_head(&limit->connections));
        evhttp_connection_set_closecb(connection, on_close, limit);
        g_queue_push_tail(&limit->connections, connection);
    }
    set_accepting(limit, true);
}

/* The socket stays readable, so without a pause the loop would spin. */
static void on_accept_error(struct evconnlistener *listener, void *server)
{
    int error = errno;
    struct connection_limit *limit = g_dataset_get_data(server, "limit");

    (void)listener;
    if (!limit->starved)
        report(REPORT_WARNING, "cannot accept HTTP connections for now: %s", strerror(error));
    limit->starved = true;
    set_accepting(limit, false);
    evtimer_add(limit->admit, &accept_pause);
}

static void adopt(struct connection_limit *limit, struct event_base *base, int descriptor)
{
    int on = 1;
    struct evconnlistener *listener = evconnlistener_new(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, descriptor);

    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    evhttp_bind_listener(limit->server, listener);
    evconnlistener_set_error_cb(listener, on_accept_error);
    g_ptr_array_add(limit->listeners, listener);
}

/* A wildcard is no name that a browser may use, so loopback stands for it. */
static struct address reachable_address(int descriptor)
{
    struct address address = address_of_socket(descriptor);
    struct sockaddr_in *four = (struct sockaddr_in *)&address.storage;
    struct sockaddr_in6 *six = (struct sockaddr_in6 *)&address.storage;

    if (address.storage.ss_family == AF_INET && four->sin_addr.s_addr == htonl(INADDR_ANY))
        four->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (address.storage.ss_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr))
        six->sin6_addr = in6addr_loopback;
    return address;
}

struct connection_limit *connection_limit_new(struct event_base *base, struct evhttp *server,
                                              const struct settings *settings,
                                              struct tls_context *tls, size_t most,
                                              struct failure *failure)
{
    g_autoptr(GArray) descriptors = g_array_new(false, false, sizeof(int));
    struct connection_limit *limit = g_new(struct connection_limit, 1);
    bool good =
        sockets_listen_tcp(settings->http_bind, settings->http_port, descriptors, failure) &&
        (descriptors->len > 0 || fail(failure, "none of the addresses in http-bind exists"));

    *limit = (struct connection_limit){.server = server,
                                       .settings = settings,
                                       .tls = tls,
                                       .most = most,
                                       .listeners = g_ptr_array_new(),
                                       .admit = evtimer_new(base, on_admit, limit)};
    for (size_t i = 0; i < descriptors->len; i++)
        adopt(limit, base, g_array_index(descriptors, int, i));
    if (!good) {
        fail_within(failure, "for http-port: ");
        connection_limit_free(limit);
        return NULL;
    }

    struct address address = reachable_address(g_array_index(descriptors, int, 0));

    /* The server is the only context that libevent gives to on_accept_error. */
    g_dataset_set_data(server, "limit", limit);
    evhttp_set_bevcb(server, on_arrival, limit);
    report(REPORT_NOTICE, "the dashboard is at %s://%s/", tls ? "https" : "http",
           address_format(&address).text);
    return limit;
}

void connection_limit_flush(struct connection_limit *limit)
{
    for (GList *link = limit->connections.head; link; link = link->next) {
        struct bufferevent *stream = evhttp_connection_get_bufferevent(link->data);

        if (limit->tls) {
            tls_stream_flush(stream);
            continue;
        }
        evbuffer_unfreeze(bufferevent_get_output(stream), true);
        evbuffer_write(bufferevent_get_output(stream), bufferevent_getfd(stream));
    }
}

void connection_limit_free(struct connection_limit *limit)
{
    for (struct bufferevent *stream; (stream = g_queue_pop_head(&limit->arrivals));)
        bufferevent_decref(stream);
    g_dataset_destroy(limit->server);
    g_queue_clear(&limit->connections);
    g_ptr_array_unref(limit->listeners);
    event_free(limit->admit);
    g_free(limit);
}

void connection_limit_note_request(struct connection_limit *limit, struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);

    if (g_queue_remove(&limit->connections, connection))
        g_queue_push_tail(&limit->connections, connection);
}
