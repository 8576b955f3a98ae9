/*
 * Bounds the HTTP connections, which libevent 2.1 does not. A newcomer past the limit takes the
 * place of the one that has been quiet for longest, so idle connections lock nobody out.
 */
#pragma once

#include "base/failure.h"
#include "config/settings.h"

#include <event2/http.h>

struct visitors;

/* Opens the listening sockets for `server`, and reports the address. */
struct visitors *visitors_new(struct event_base *base, struct evhttp *server,
                              const struct settings *settings, size_t most,
                              struct failure *failure);

/* Sends what the sockets take at once, for when there will be no further turn. */
void visitors_flush(struct visitors *visitors);

/* Free the server first. */
void visitors_free(struct visitors *visitors);

void visitors_note_request(struct visitors *visitors, struct evhttp_request *request);
