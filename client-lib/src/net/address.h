/* One node's address, and the errors that name it. */
#pragma once

#include "base/error.h"
#include "protocol/reply.h"

struct address {
    char name[256]; /* a host or, if the port is 0, the path of a Unix socket */
    int port;
};

/* Whether the server has accepted the connection, by the reply to one of them. */
delayq_status address_status_of_greeting(const struct address *address, const redisReply *reply,
                                         struct error *error);

/* Says why a connection broke, and returns DELAYQ_E_CONNECTION. */
delayq_status address_fail(const struct address *address, const char *cause, struct error *error);

bool address_equal(const struct address *a, const struct address *b);
