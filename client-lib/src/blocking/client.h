/* A blocking client. It finds each request's node, reconnects, and sends again what is safe to. */
#pragma once

#include "base/error.h"
#include "net/connection.h"
#include "net/router.h"

#include <pthread.h>

struct delayq_client {
    struct endpoint *endpoint; /* NULL if the URL was bad */
    struct router router;
    size_t address_index;                          /* of `connection` */
    struct connection *idle[ROUTER_MAX_ADDRESSES]; /* its connections to the other addresses */
    int64_t retry_ms;
    struct error error;

    /* If set, it is asked before requests go out. A refusal counts as a failure to connect. */
    delayq_status (*permit)(void *context);
    void *permit_context;

    pthread_mutex_t lock; /* another thread may look at these two, to interrupt */
    struct connection *connection;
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
delayq_status client_fail_unknown(delayq_client *client);

/* Sends one request and frees it. `*reply` gets its reply after DELAYQ_OK, if `reply` is not NULL.
 */
delayq_status client_call(delayq_client *client, struct request request, delayq_reply **reply);

/* As client_call, for a request that waits until a deadline even if it has to be sent again. */
delayq_status client_call_waiting(delayq_client *client, struct request request, int64_t timeout_ms,
                                  delayq_reply **reply);

/* Connects to this address, if it is not yet connected, and from now on asks there for that queue.
 */
delayq_status client_connect_to(delayq_client *client, const struct request *request,
                                const struct address *address);

void client_disconnect(delayq_client *client);

/* From any thread: whether its connection is to this address, logged in, and still open. */
bool client_is_at(delayq_client *client, const struct address *address);

/*
 * From any thread: closes the sending side, so that the server ends a wait, and a job that it has
 * leased already still arrives.
 */
void client_end_wait(delayq_client *client);

/* As that, but it connects no more. With `at_once` it does not wait for the server. */
void client_interrupt(delayq_client *client, bool at_once);
