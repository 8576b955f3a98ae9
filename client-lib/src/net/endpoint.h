/* Where the servers are, and how to greet one. Shared by reference, and never changed. */
#pragma once

#include "base/error.h"
#include "net/url.h"
#include "protocol/request.h"

#include <stdatomic.h>

enum {
    GREETING_REQUESTS = 4
};

struct endpoint {
    atomic_uint references;
    struct url url;
    char *name;          /* may be NULL */
    char *password_file; /* NULL unless the password is to be read for each connection */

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

/* Makes what a new connection says first. `*count` is 0 if the password cannot be read. */
delayq_status endpoint_greet(const struct endpoint *endpoint,
                             struct request requests[GREETING_REQUESTS], size_t *count,
                             struct error *error);

/* Adds to the server's refusal of a greeting which login was tried. */
void endpoint_explain_login(const struct endpoint *endpoint, struct error *error);

/* Forbids sending the request again if the server might have forgotten it by the last try. */
void endpoint_limit_resending(const struct endpoint *endpoint, struct request *request);
