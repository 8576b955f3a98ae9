/* Which requests are let in, and the headers that keep a browser from misusing an answer. */
#pragma once

#include "config/settings.h"

#include <event2/http.h>

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403
};

/* Returns HTTP_OK, or the status to refuse with and its cause. Adds the headers either way. */
int access_check(struct evhttp_request *request, const struct settings *settings, bool needs_login,
                 struct failure *failure);
