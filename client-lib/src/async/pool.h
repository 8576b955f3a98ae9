/*
 * A pool of connections, one to each node, on a libevent loop. It queues requests, finds their
 * nodes, reconnects, and sends again what is safe to.
 */
#pragma once

#include "base/error.h"
#include "net/endpoint.h"

struct pool;
struct pending;

/* NULL if memory is short. */
struct pool *pool_new(struct event_base *base, struct endpoint *endpoint);

/* May be called from one of its callbacks, and none comes after it. */
void pool_free(struct pool *pool);

/* Takes over the request, whatever the status. */
delayq_status pool_send(struct pool *pool, struct request request, delayq_callback *callback,
                        void *context, struct error *error);

/* The request that pool_send has just taken. It lasts until its callback. */
struct pending *pool_latest(const struct pool *pool);
void pool_cancel_callback(struct pending *pending);

/* Where the request would go now. Good until the pool is next used. */
const struct address *pool_address_for(const struct pool *pool, const struct request *request);

/* From now on asks this address for the request's queue. */
void pool_assign(struct pool *pool, const struct request *request, const struct address *address);

bool pool_is_open_to(const struct pool *pool, const struct address *address);
