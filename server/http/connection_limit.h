/*
 * Bounds the HTTP connections, which libevent 2.1 does not. A newcomer past the limit takes the
 * place of the one that has been quiet for longest, so idle connections lock nobody out.
 */
#pragma once

#include "base/failure.h"
#include "config/settings.h"
#include "net/tls.h"

#include <event2/http.h>

struct connection_limit;

/* Opens the listening sockets for `server`, and reports the address. `tls` may be NULL. */
struct connection_limit *connection_limit_new(struct event_base *base, struct evhttp *server,
                                              const struct settings *settings,
                                              struct tls_context *tls, size_t most,
                                              struct failure *failure);

/* Sends what the sockets take at once, for when there will be no further turn. */
void connection_limit_flush(struct connection_limit *limit);

/* Free the server first. */
void connection_limit_free(struct connection_limit *limit);

void connection_limit_note_request(struct connection_limit *limit, struct evhttp_request *request);
