/* Which requests are let in, and the headers that keep a browser from misusing an answer. */
#pragma once

#include "request/session.h"

#include <event2/http.h>

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403
};

/* A session for one request, which has not logged in. Free it with access_free_session. */
struct session *access_new_session(struct evhttp_request *request, struct service *service);
void access_free_session(struct session *session);

/*
 * Logs the session in, if it must. Returns HTTP_OK, or the status to refuse with and its cause.
 * Adds the headers either way.
 */
int access_check(struct evhttp_request *request, struct session *session, bool needs_login,
                 struct failure *failure);
