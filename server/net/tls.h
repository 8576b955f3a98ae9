/* TLS on a non-blocking socket. Reads and writes answer as read(2) and write(2) do. */
#pragma once

#include "config/settings.h"

#include <event2/bufferevent.h>
#include <sys/types.h>

struct tls_context;
struct tls;

/* What differs between the ports. The names of their settings are for failures. */
struct tls_use {
    const char *setting;
    const char *auth_setting;
    int auth_clients; /* enum tls_auth */
};

struct tls_context *tls_context_new(const struct settings *settings, struct tls_use use,
                                    struct failure *failure);
void tls_context_free(struct tls_context *context);

/* Exchanges their certificates. Connections that are open keep the ones that they began with. */
void tls_context_swap(struct tls_context *one, struct tls_context *other);

struct tls *tls_new(struct tls_context *context, int descriptor);
void tls_free(struct tls *tls);

/* `size` must be at least 16 KiB, so that nothing is left where polling would not see it. */
ssize_t tls_read(struct tls *tls, char *data, size_t size);
ssize_t tls_write(struct tls *tls, const char *data, size_t size);

/* Whether the last read must be tried again once the socket takes more. */
bool tls_read_needs_write(const struct tls *tls);

/* For libevent's HTTP server, which gives it a socket. */
struct bufferevent *tls_stream_new(struct tls_context *context, struct event_base *base);

/* Sends as much of its output as the socket takes at once. */
void tls_stream_flush(struct bufferevent *stream);

/* Tells the peer that no more will come. */
void tls_stream_end(struct bufferevent *stream);
