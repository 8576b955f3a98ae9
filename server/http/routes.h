/* The paths that are not files of the dashboard, and what each asks of its user. */
#pragma once

#include "request/session.h"

#include <event2/http.h>

enum route_id {
    ROUTE_HEALTH,
    ROUTE_USER,
    ROUTE_COMMANDS,
    ROUTE_OVERVIEW,
    ROUTE_GROUPS,
    ROUTE_METRICS,
    ROUTE_FILE, /* any other path */
    ROUTES
};

struct route {
    const char *path;
    bool is_public; /* it needs no login */
    bool is_post;
    const char *const *shows; /* what these commands would, so the user must have them */
    bool names_queue;         /* in its parameter `queue` */
};

extern const struct route routes[ROUTES];

enum route_id route_find(const char *path);

/* Fails as rights.h does. Each command that is posted is checked as any other. */
bool route_check_rights(enum route_id id, struct evhttp_request *request, struct session *session,
                        struct failure *failure);
