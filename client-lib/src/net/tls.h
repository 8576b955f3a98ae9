/* TLS, by OpenSSL. A build with TLS=no can make no context, and so calls nothing else here. */

#include "base/error.h"
#pragma once

#include <sys/types.h>

struct ssl_ctx_st;
struct ssl_st;

/* Whatever the status, `*context` must be freed. */
delayq_status tls_context_new(const delayq_client_options *options, struct ssl_ctx_st **context,
                              struct error *error);
void tls_context_free(struct ssl_ctx_st *context);

/* The first transfers make the handshake, which checks that the certificate is for `host`. */
struct ssl_st *tls_new(struct ssl_ctx_st *context, const char *host, int descriptor);
void tls_free(struct ssl_st *tls);

/*
 * Reads or writes, and gives the number of bytes, or -1 and the cause. With 0 it has to wait: for
 * room to write if it sets `*needs_room`, and otherwise for input, even if it is writing.
 */
ssize_t tls_transfer(struct ssl_st *tls, bool writing, void *data, size_t size, bool *needs_room,
                     struct error *cause);
