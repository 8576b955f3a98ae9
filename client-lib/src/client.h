/* A blocking client. It finds each request's node, reconnects, and sends again what is safe to. */
#pragma once

#include "channel.h"
#include "router.h"

struct delayq_client {
    struct endpoint *endpoint; /* NULL if the URL was bad */
    struct router router;
    size_t place;                              /* of `channel` */
    struct channel *parked[ROUTER_MAX_PLACES]; /* its connections to the other places */
    int64_t retry_ms;
    struct error error;

    pthread_mutex_t lock; /* another thread may look at these two, to interrupt */
    struct channel *channel;
    bool interrupted;
};

/* Not connected yet. NULL if memory is short. */
delayq_client *client_new(struct endpoint *endpoint);

/*
 * Sends the requests whose status is DELAYQ_E_CONNECTION, and gives each its own. DELAYQ_OK if all
 * were answered. With `together`, they go out on one connection or not at all.
 */
delayq_status client_exchange(delayq_client *client, struct request *requests, size_t count,
                              bool together);

/* Adds to the error that the reply was lost, and returns DELAYQ_E_UNKNOWN. */
delayq_status client_doubt(delayq_client *client);

/* Sends one request and frees it. `*reply` gets its reply after DELAYQ_OK, if `reply` is not NULL.
 */
delayq_status client_call(delayq_client *client, struct request request, delayq_reply **reply);

/* As client_call, for a request that waits until a deadline even if it has to be sent again. */
delayq_status client_call_waiting(delayq_client *client, struct request request, int64_t timeout_ms,
                                  delayq_reply **reply);

/*
 * From any thread: ends a wait for good. Unless `at_once`, it closes only the sending side and the
 * server ends the wait, so a job that it has leased already still arrives.
 */
void client_interrupt(delayq_client *client, bool at_once);
