/* Where the servers are, and how to greet one. Shared by reference, and never changed. */
#pragma once

#include "request.h"

#include <stdatomic.h>

enum {
    GREETING_REQUESTS = 4,
    ENDPOINT_MAX_PLACES = 64
};

struct place {
    char name[256]; /* a host or, if the port is 0, the path of a Unix socket */
    int port;
};

struct endpoint {
    atomic_uint references;
    struct place *places;
    size_t place_count;
    char *user; /* these three may be NULL */
    char *password;
    char *name;
    struct ssl_ctx_st *tls; /* NULL without TLS */

    int64_t connect_timeout_ms;
    int64_t reply_timeout_ms;
    int64_t retry_ms;

    /* A longer wait is made in parts, since a node that has frozen would never end it. */
    int64_t longest_wait_ms;

    /* The greeting ends by asking for the node's failover-timeout, to wait no longer than that. */
    bool follows_failover_timeout;
};

delayq_status endpoint_new(const char *url, const delayq_client_options *given,
                           struct endpoint **endpoint, struct error *error);
struct endpoint *endpoint_retain(struct endpoint *endpoint);
void endpoint_release(struct endpoint *endpoint);

/* Makes what a new connection says first, and returns how many requests that is. */
size_t endpoint_greet(const struct endpoint *endpoint, struct request requests[GREETING_REQUESTS]);

/* Whether the server has accepted the connection, by the reply to one of them. */
delayq_status place_judge_greeting(const struct place *place, const redisReply *reply,
                                   struct error *error);

/* Says why a connection broke, and returns DELAYQ_E_CONNECTION. */
delayq_status place_fail(const struct place *place, const char *cause, struct error *error);

bool place_equal(const struct place *a, const struct place *b);

/* Forbids sending the request again if the server might have forgotten it by the last try. */
void endpoint_limit_resending(const struct endpoint *endpoint, struct request *request);

struct timeval timeval_of(int64_t ms);
