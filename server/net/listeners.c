#include "net/listeners.h"

#include "base/report.h"
#include "net/sockets.h"
#include "request/login.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 64
};

static const struct timeval accept_pause = {.tv_usec = 100000};

struct listener {
    struct listeners *all;
    struct event *readable;
    struct event *resume;
    bool secure;
};

struct listeners {
    struct connections *connections;
    struct tls_context *tls; /* NULL without a tls-port */
    GPtrArray *each;
    GString *description;
    const char *socket_path; /* to remove, once it is this server's */
    bool starved;            /* the latest accept failed for want of descriptors or memory */
};

static void tune(int descriptor, int idle_s)
{
    int on = 1;
    int probes = 3;
    int interval_s = MAX(idle_s / probes, 1);

    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (idle_s == 0)
        return;
    setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, &idle_s, sizeof idle_s);
    setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, &interval_s, sizeof interval_s);
    setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof probes);
}

static const char *refusal_for(const struct service *service, const struct address *peer)
{
    if (service->sessions.length >= service_max_clients(service))
        return "-ERR max number of clients reached\r\n";
    if (service->settings->protected_mode && users_are_open(&service->users) &&
        !address_is_local(peer))
        return "-DENIED " PROTECTED_MODE_TEXT "\r\n";
    return NULL;
}

static void welcome(struct listener *listener, int descriptor, const struct address *peer)
{
    struct connections *connections = listener->all->connections;
    struct service *service = connections->service;
    const char *refusal = refusal_for(service, peer);

    if (refusal) {
        service->counters.rejected_connections++;
        if (!listener->secure)
            send(descriptor, refusal, strlen(refusal), MSG_NOSIGNAL);

        /* Closing with a request unread would reset the connection, and might lose the refusal. */
        recv(descriptor, connections->scratch, sizeof connections->scratch, 0);
        close(descriptor);
        return;
    }
    if (peer->storage.ss_family != AF_UNIX)
        tune(descriptor, (int)service->settings->tcp_keepalive_s);
    connection_open(connections, descriptor, peer,
                    listener->secure ? tls_new(listener->all->tls, descriptor) : NULL);
}

/* The socket stays readable, so without a pause the loop would spin. */
static void pause_accepting(struct listener *listener)
{
    if (!listener->all->starved)
        report(REPORT_WARNING, "cannot accept connections for now: %s", strerror(errno));
    listener->all->starved = true;
    event_del(listener->readable);
    event_add(listener->resume, &accept_pause);
}

static void on_readable(evutil_socket_t listening, short what, void *context)
{
    struct listener *listener = context;

    (void)what;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct address peer = {.size = sizeof peer.storage};
        int descriptor = accept4(listening, (struct sockaddr *)&peer.storage, &peer.size,
                                 SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (descriptor < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                pause_accepting(listener);
            return;
        }
        listener->all->starved = false;
        welcome(listener, descriptor, &peer);
    }
}

static void on_resume(evutil_socket_t none, short what, void *context)
{
    (void)none;
    (void)what;
    event_add(((struct listener *)context)->readable, NULL);
}

static void listener_free(void *pointer)
{
    struct listener *listener = pointer;
    int descriptor = event_get_fd(listener->readable);

    event_free(listener->readable);
    event_free(listener->resume);
    close(descriptor);
    g_free(listener);
}

/* Takes over the descriptors, and empties the array. */
static void adopt(struct listeners *listeners, GArray *descriptors, bool secure)
{
    struct event_base *base = listeners->connections->base;

    for (size_t i = 0; i < descriptors->len; i++) {
        int descriptor = g_array_index(descriptors, int, i);
        struct address address = address_of_socket(descriptor);
        struct listener *listener = g_new(struct listener, 1);

        *listener = (struct listener){
            listeners, event_new(base, descriptor, EV_READ | EV_PERSIST, on_readable, listener),
            evtimer_new(base, on_resume, listener), secure};
        event_add(listener->readable, NULL);
        g_ptr_array_add(listeners->each, listener);
        g_string_append_printf(listeners->description, "%s%s%s",
                               listeners->each->len > 1 ? ", " : "", address_format(&address).text,
                               secure ? " (TLS)" : "");
    }
    g_array_set_size(descriptors, 0);
}

static bool open_all(struct listeners *listeners, const struct settings *settings,
                     struct failure *failure)
{
    g_autoptr(GArray) descriptors = g_array_new(false, false, sizeof(int));
    bool good =
        !settings->port || sockets_listen_tcp(settings->bind, settings->port, descriptors, failure);

    if (good && settings->unixsocket[0]) {
        good = sockets_listen_unix(settings->unixsocket, settings->unixsocketperm, descriptors,
                                   failure);
        listeners->socket_path = good ? settings->unixsocket : NULL;
    }
    adopt(listeners, descriptors, false);
    if (good && settings->tls_port)
        good = sockets_listen_tcp(settings->bind, settings->tls_port, descriptors, failure);
    adopt(listeners, descriptors, true);
    return good &&
           (listeners->each->len > 0 ||
            fail(failure, "there is nothing to listen on: none of the addresses in bind exists"));
}

struct listeners *listeners_new(struct connections *connections, struct tls_context *tls,
                                struct failure *failure)
{
    struct listeners *listeners = g_new(struct listeners, 1);

    *listeners = (struct listeners){.connections = connections,
                                    .tls = tls,
                                    .each = g_ptr_array_new_with_free_func(listener_free),
                                    .description = g_string_new("")};
    if (open_all(listeners, connections->service->settings, failure))
        return listeners;
    listeners_free(listeners);
    return NULL;
}

void listeners_free(struct listeners *listeners)
{
    if (listeners->socket_path)
        unlink(listeners->socket_path);
    g_ptr_array_unref(listeners->each);
    g_string_free(listeners->description, true);
    g_free(listeners);
}

const char *listeners_description(const struct listeners *listeners)
{
    return listeners->description->str;
}
