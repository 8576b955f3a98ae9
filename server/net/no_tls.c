/* In the place of tls.c, for a build with TLS=no. No context can be made, so nothing else is
 * called. */
#include "net/tls.h"

#include <glib.h>

struct tls_context *tls_context_new(const struct settings *settings, struct tls_use use,
                                    struct failure *failure)
{
    (void)settings;
    fail(failure, "%s is set, but this delayq-server was built with TLS=no", use.setting);
    return NULL;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

void tls_context_free(struct tls_context *context)
{
    g_assert_not_reached();
}

struct tls *tls_new(struct tls_context *context, int descriptor)
{
    g_assert_not_reached();
}

void tls_free(struct tls *tls)
{
    g_assert_not_reached();
}

ssize_t tls_read(struct tls *tls, char *data, size_t size)
{
    g_assert_not_reached();
}

ssize_t tls_write(struct tls *tls, const char *data, size_t size)
{
    g_assert_not_reached();
}

bool tls_read_needs_write(const struct tls *tls)
{
    g_assert_not_reached();
}

void tls_context_swap(struct tls_context *one, struct tls_context *other)
{
    g_assert_not_reached();
}

struct bufferevent *tls_stream_new(struct tls_context *context, struct event_base *base)
{
    g_assert_not_reached();
}

void tls_stream_flush(struct bufferevent *stream)
{
    g_assert_not_reached();
}

void tls_stream_end(struct bufferevent *stream)
{
    g_assert_not_reached();
}

/* NOLINTEND(misc-unused-parameters) */
