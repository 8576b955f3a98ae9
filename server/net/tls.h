/* TLS on a non-blocking socket. Reads and writes answer as read(2) and write(2) do. */
#pragma once

#include "config/settings.h"

#include <sys/types.h>

struct tls_context;
struct tls;

struct tls_context *tls_context_new(const struct settings *settings, struct failure *failure);
void tls_context_free(struct tls_context *context);

struct tls *tls_new(struct tls_context *context, int descriptor);
void tls_free(struct tls *tls);

/* `size` must be at least 16 KiB, so that nothing is left where polling would not see it. */
ssize_t tls_read(struct tls *tls, char *data, size_t size);
ssize_t tls_write(struct tls *tls, const char *data, size_t size);

/* Whether the last read must be tried again once the socket takes more. */
bool tls_read_needs_write(const struct tls *tls);
