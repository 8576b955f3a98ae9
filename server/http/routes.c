#include "http/routes.h"

#include "http/exchange.h"
#include "request/lookup.h"
#include "request/rights.h"

const struct route routes[ROUTES] = {
    [ROUTE_HEALTH] = {"/healthz", .is_public = true},
    [ROUTE_USER] = {.path = "/api/user"},
    [ROUTE_COMMANDS] = {"/api/commands", .is_post = true},
    [ROUTE_OVERVIEW] = {"/api/overview", .shows = CHOICES("QUEUES", "QSTAT")},
    [ROUTE_GROUPS] = {"/api/groups", .shows = CHOICES("GROUPS"), .names_queue = true},
    [ROUTE_METRICS] = {.path = "/metrics"},
    [ROUTE_FILE] = {.path = "/"},
};

enum route_id route_find(const char *path)
{
    enum route_id id = 0;

    while (id < ROUTE_FILE && strcmp(path, routes[id].path) != 0)
        id++;
    return id;
}

bool route_check_rights(enum route_id id, struct evhttp_request *request, struct session *session,
                        struct failure *failure)
{
    g_autoptr(GBytes) queue = routes[id].names_queue ? request_parameter(request, "queue") : NULL;

    for (const char *const *name = routes[id].shows; name && *name; name++) {
        if (!rights_check_command(session,
                                  command_named(session->service->commands, bytes_of(*name)), false,
                                  failure))
            return false;
    }
    if (id == ROUTE_METRICS)
        return rights_check_metrics(session, failure);
    return !queue || rights_check_queue(session, bytes_in(queue), failure);
}
