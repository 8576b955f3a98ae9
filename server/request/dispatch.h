/* Takes a request through the checks that all commands share, and runs it. */
#pragma once

#include "request/session.h"

enum execution {
    EXECUTED, /* answered, or blocked until it is */
    DEFERRED  /* nothing happened: offer the same request again in a later turn */
};

/* The session must be neither blocked nor closing. */
enum execution dispatch_request(struct session *session, const struct request *request);
