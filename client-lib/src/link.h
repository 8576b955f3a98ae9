/*
 * The way to a server or a cluster, on a libevent loop. It queues requests, finds their nodes,
 * reconnects, and sends again what is safe to.
 */
#pragma once

#include "endpoint.h"

struct link;

/* NULL if memory is short. */
struct link *link_new(struct event_base *base, struct endpoint *endpoint);

/* May be called from one of its callbacks, and none comes after it. */
void link_free(struct link *link);

/* Takes over the request, whatever the status. */
delayq_status link_send(struct link *link, struct request request, delayq_callback *callback,
                        void *context, struct error *error);
