/* TLS, where hiredis has it. */
#pragma once

#include "reply.h"

delayq_status tls_new(const delayq_client_options *options, void **tls, struct error *error);
void tls_free(void *tls);

/* Starts the handshake, which checks the server's certificate against `host`. */
bool tls_start(void *tls, const char *host, redisContext *context);
