#include "http/visitors.h"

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

struct visitors {
    struct evhttp *server;
    const struct settings *settings;
    size_t most;
    GPtrArray *listeners;
    GQueue arrivals;    /* bufferevents, whose connections libevent has yet to make */
    GQueue connections; /* longest quiet first */
    struct event *admit;
    bool starved; /* the latest accept failed */
};

static void set_accepting(struct visitors *visitors, bool accepting)
{
    for (size_t i = 0; i < visitors->listeners->len; i++)
        (accepting ? evconnlistener_enable : evconnlistener_disable)(visitors->listeners->pdata[i]);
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
    struct visitors *visitors = context;
    struct bufferevent *stream = bufferevent_socket_new(base, -1, 0);
    int64_t idle_us = visitors->settings->client_timeout_us;

    idle_us = idle_us > 0 ? MIN(idle_us, IDLE_MAX_US) : IDLE_MAX_US;
    evhttp_set_timeout_tv(visitors->server,
                          &(struct timeval){idle_us / SECONDS(1), idle_us % SECONDS(1)});
    evbuffer_add_cb(bufferevent_get_input(stream), on_input, stream);
    bufferevent_incref(stream);
    g_queue_push_tail(&visitors->arrivals, stream);
    visitors->starved = false;
    set_accepting(visitors, false);
    event_active(visitors->admit, 0, 0);
    return stream;
}

static void on_close(struct evhttp_connection *connection, void *context)
{
    g_queue_remove(&((struct visitors *)context)->connections, connection);
}

/* As if the peer had left, which libevent can take at any point in a request. */
static void evict(struct evhttp_connection *connection)
{
    bufferevent_trigger_event(evhttp_connection_get_bufferevent(connection),
                              BEV_EVENT_READING | BEV_EVENT_EOF, 0);
}

static void on_admit(evutil_socket_t none, short what, void *context)
{
    struct visitors *visitors = context;

    (void)none;
    (void)what;
    for (struct bufferevent *stream; (stream = g_queue_pop_head(&visitors->arrivals));) {
        void *connection;

        /* Before its first request, this is the only way to a connection. */
        bufferevent_getcb(stream, NULL, NULL, NULL, &connection);
        bufferevent_decref(stream);
        if (!connection)
            continue;
        if (visitors->connections.length >= visitors->most)
            evict(g_queue_pop_head(&visitors->connections));
        evhttp_connection_set_closecb(connection, on_close, visitors);
        g_queue_push_tail(&visitors->connections, connection);
    }
    set_accepting(visitors, true);
}

/* The socket stays readable, so without a pause the loop would spin. */
static void on_accept_error(struct evconnlistener *listener, void *server)
{
    int error = errno;
    struct visitors *visitors = g_dataset_get_data(server, "visitors");

    (void)listener;
    if (!visitors->starved)
        report(REPORT_WARNING, "cannot accept HTTP connections for now: %s", strerror(error));
    visitors->starved = true;
    set_accepting(visitors, false);
    evtimer_add(visitors->admit, &accept_pause);
}

static void adopt(struct visitors *visitors, struct event_base *base, int descriptor)
{
    int on = 1;
    struct evconnlistener *listener = evconnlistener_new(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, descriptor);

    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    evhttp_bind_listener(visitors->server, listener);
    evconnlistener_set_error_cb(listener, on_accept_error);
    g_ptr_array_add(visitors->listeners, listener);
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

struct visitors *visitors_new(struct event_base *base, struct evhttp *server,
                              const struct settings *settings, size_t most, struct failure *failure)
{
    g_autoptr(GArray) descriptors = g_array_new(false, false, sizeof(int));
    struct visitors *visitors = g_new(struct visitors, 1);
    bool good =
        sockets_listen_tcp(settings->http_bind, settings->http_port, descriptors, failure) &&
        (descriptors->len > 0 || fail(failure, "none of the addresses in http-bind exists"));

    *visitors = (struct visitors){.server = server,
                                  .settings = settings,
                                  .most = most,
                                  .listeners = g_ptr_array_new(),
                                  .admit = evtimer_new(base, on_admit, visitors)};
    for (size_t i = 0; i < descriptors->len; i++)
        adopt(visitors, base, g_array_index(descriptors, int, i));
    if (!good) {
        fail_within(failure, "for http-port: ");
        visitors_free(visitors);
        return NULL;
    }

    struct address address = reachable_address(g_array_index(descriptors, int, 0));

    /* The server is the only context that libevent gives to on_accept_error. */
    g_dataset_set_data(server, "visitors", visitors);
    evhttp_set_bevcb(server, on_arrival, visitors);
    report(REPORT_NOTICE, "the dashboard is at http://%s/", address_format(&address).text);
    return visitors;
}

void visitors_flush(struct visitors *visitors)
{
    for (GList *link = visitors->connections.head; link; link = link->next) {
        struct bufferevent *stream = evhttp_connection_get_bufferevent(link->data);

        evbuffer_unfreeze(bufferevent_get_output(stream), true);
        evbuffer_write(bufferevent_get_output(stream), bufferevent_getfd(stream));
    }
}

void visitors_free(struct visitors *visitors)
{
    for (struct bufferevent *stream; (stream = g_queue_pop_head(&visitors->arrivals));)
        bufferevent_decref(stream);
    g_dataset_destroy(visitors->server);
    g_queue_clear(&visitors->connections);
    g_ptr_array_unref(visitors->listeners);
    event_free(visitors->admit);
    g_free(visitors);
}

void visitors_note_request(struct visitors *visitors, struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);

    if (g_queue_remove(&visitors->connections, connection))
        g_queue_push_tail(&visitors->connections, connection);
}
