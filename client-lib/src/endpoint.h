/* Where a server is, and how to open a connection to it. Shared by reference, and never changed. */
#pragma once

#include "request.h"

#include <stdatomic.h>

enum {
    GREETING_REQUESTS = 3
};

struct endpoint {
    atomic_uint references;
    char *host; /* NULL for a Unix socket */
    int port;
    char *path;
    char *user; /* these three may be NULL */
    char *password;
    char *name;
    void *tls;       /* NULL without TLS */
    char label[300]; /* for messages; it never holds the password */
    int64_t connect_timeout_ms;
    int64_t reply_timeout_ms;
    int64_t retry_ms;
};

delayq_status endpoint_new(const char *url, const delayq_client_options *given,
                           struct endpoint **endpoint, struct error *error);
struct endpoint *endpoint_retain(struct endpoint *endpoint);
void endpoint_release(struct endpoint *endpoint);

/* A blocking connection, or one that is still being made. NULL on failure. */
redisContext *endpoint_dial(const struct endpoint *endpoint, bool blocking, struct error *error);

/* Makes what a new connection says first, and returns how many requests that is. */
size_t endpoint_greet(const struct endpoint *endpoint, struct request requests[GREETING_REQUESTS]);

/* Whether the server has accepted the connection, by the reply to one of them. */
delayq_status endpoint_judge_greeting(const struct endpoint *endpoint, const redisReply *reply,
                                      struct error *error);

/* Says why a connection broke, and returns DELAYQ_E_CONNECTION. */
delayq_status endpoint_fail(const struct endpoint *endpoint, const char *cause,
                            struct error *error);

/* Forbids sending the request again if the server might have forgotten it by the last try. */
void endpoint_limit_resending(const struct endpoint *endpoint, struct request *request);

/* How long a reply to the request may take, or DELAYQ_FOREVER. */
int64_t endpoint_patience_ms(const struct endpoint *endpoint, const struct request *request);

struct timeval timeval_of(int64_t ms);
