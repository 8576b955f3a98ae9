/*
 * The way to a server or a cluster, on a libevent loop. It queues requests, finds their nodes,
 * reconnects, and sends again what is safe to.
 */
#pragma once

#include "endpoint.h"

struct link;
struct pending;

/* NULL if memory is short. */
struct link *link_new(struct event_base *base, struct endpoint *endpoint);

/* May be called from one of its callbacks, and none comes after it. */
void link_free(struct link *link);

/* Takes over the request, whatever the status. */
delayq_status link_send(struct link *link, struct request request, delayq_callback *callback,
                        void *context, struct error *error);

/* The request that link_send has just taken. It lasts until its callback. */
struct pending *link_latest(const struct link *link);
void link_cancel_callback(struct pending *pending);

/* Where the request would go now. Good until the link is next used. */
const struct place *link_place_for(const struct link *link, const struct request *request);

/* From now on asks this place for the request's queue. */
void link_assign(struct link *link, const struct request *request, const struct place *place);

bool link_is_open_to(const struct link *link, const struct place *place);
