/*
 * The HTTP server: the dashboard, /metrics and /healthz. It shares the loop with the jobs, so a
 * request is answered in slices, one in each turn.
 */
#pragma once

#include "net/tls.h"
#include "request/service.h"

#include <event2/event.h>

enum {
    HTTP_MAX_CONNECTIONS = 64
};

struct http;

/* Listens on http-port, and reports the address. `tls` is borrowed, and NULL for plain HTTP. */
struct http *http_new(struct event_base *base, struct service *service, struct tls_context *tls,
                      struct failure *failure);
void http_free(struct http *http);

/* Does a slice of work. Returns whether there is more that need not wait. */
bool http_work(struct http *http);

/* Ends a turn: sends the answers that may leave. */
void http_settle(struct http *http);

/* Refuses every request that has not been answered, since what it saw may never be committed. */
void http_abort(struct http *http);
