#include "http/http.h"

#include "cluster/node.h"
#include "http/access.h"
#include "http/assets.h"
#include "http/commands.h"
#include "http/connection_limit.h"
#include "http/group_survey.h"
#include "http/metrics.h"
#include "http/overview.h"
#include "http/routes.h"
#include "request/payload_reply.h"

#include <event2/buffer.h>

#define HEADERS_MAX_BYTES (16 * KIB)
#define BODY_MAX_BYTES MIB

#define PLAIN_TEXT "text/plain; charset=utf-8"

static const char *const content_types[][2] = {{".html", "text/html; charset=utf-8"},
                                               {".js", "text/javascript; charset=utf-8"},
                                               {".css", "text/css; charset=utf-8"},
                                               {".svg", "image/svg+xml"}};

struct http {
    struct service *service;
    struct evhttp *server;
    struct connection_limit *limit;
    GQueue exchanges; /* in the order of their next turns */
    struct chart_samples samples;
    GHashTable *labelled;
    GHashTable *group_walks;
};

static bool has_body(struct evhttp_request *request)
{
    struct evkeyvalq *headers = evhttp_request_get_input_headers(request);

    return evhttp_find_header(headers, "Content-Length") ||
           evhttp_find_header(headers, "Transfer-Encoding");
}

static void send_body(struct evhttp_request *request, int status, const char *content_type,
                      struct bytes body)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

    evhttp_add_header(headers, "Content-Type", content_type);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    else if (has_body(request)) /* which libevent would take for the next request */
        evhttp_add_header(headers, "Connection", "close");
    evhttp_send_reply(request, status, NULL, NULL);
}

static void send_line(struct evhttp_request *request, int status, const char *text)
{
    g_autofree char *line = g_strconcat(text, "\n", NULL);

    send_body(request, status, PLAIN_TEXT, bytes_of(line));
}

static void send_asset(struct evhttp_request *request, const char *path)
{
    const char *name = strcmp(path, "/") == 0 ? "index.html" : path + (path[0] == '/');

    for (const struct asset *asset = assets; asset->name; asset++) {
        for (size_t i = 0; strcmp(name, asset->name) == 0 && i < G_N_ELEMENTS(content_types); i++) {
            if (g_str_has_suffix(name, content_types[i][0])) {
                send_body(request, HTTP_OK, content_types[i][1],
                          (struct bytes){(const char *)asset->data, asset->size});
                return;
            }
        }
    }
    send_line(request, HTTP_NOTFOUND, "There is no such page.");
}

static void send_health(struct http *http, struct evhttp_request *request)
{
    const struct service *service = http->service;

    if (service_is_loading(service))
        send_line(request, HTTP_SERVUNAVAIL, "loading");
    else if (node_is_shared(service) && !node_is_informed(service))
        send_line(request, HTTP_SERVUNAVAIL, "the database is away");
    else if (store_log_status(service->store)->stall)
        send_line(request, HTTP_SERVUNAVAIL, store_log_status(service->store)->stall);
    else
        send_line(request, HTTP_OK, "ok");
}

static void send_user(struct evhttp_request *request, struct session *session)
{
    commands_describe_user(session);
    send_body(request, HTTP_OK, RESP_CONTENT_TYPE, buffer_bytes(&session->reply.buffer));
}

/* Returns NULL if it has answered at once. */
static struct exchange *answer(struct http *http, struct evhttp_request *request,
                               struct session *session, const char *path)
{
    switch (route_find(path)) {
    case ROUTE_COMMANDS:
        return commands_begin(session, request);
    case ROUTE_OVERVIEW:
        return overview_begin(http->service, request, &http->samples);
    case ROUTE_GROUPS:
        return group_survey_begin(http->service, request, http->group_walks);
    case ROUTE_METRICS:
        return metrics_begin(session, request, http->labelled);
    case ROUTE_HEALTH:
        send_health(http, request);
        return NULL;
    case ROUTE_USER:
        send_user(request, session);
        return NULL;
    default:
        send_asset(request, path);
        return NULL;
    }
}

/* Returns HTTP_OK, or the status to refuse with and its cause. */
static int admit(struct http *http, struct evhttp_request *request, struct session *session,
                 enum route_id id, struct failure *failure)
{
    int status = access_check(request, session, !routes[id].is_public, failure);

    if (status != HTTP_OK)
        return status;
    if (routes[id].is_post != (evhttp_request_get_command(request) == EVHTTP_REQ_POST)) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Allow",
                          routes[id].is_post ? "POST" : "GET, HEAD");
        fail(failure, "That method is not allowed here.");
        return HTTP_BADMETHOD;
    }
    if (id != ROUTE_HEALTH && http->exchanges.length >= HTTP_MAX_CONNECTIONS) {
        fail(failure, "Too many requests are waiting.");
        return HTTP_SERVUNAVAIL;
    }
    return route_check_rights(id, request, session, failure) ? HTTP_OK : HTTP_FORBIDDEN;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http *http = context;
    const char *given = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const char *path = given ? given : "";
    struct session *session = access_new_session(request, http->service);
    struct exchange *exchange = NULL;
    struct failure failure;
    int status = admit(http, request, session, route_find(path), &failure);

    connection_limit_note_request(http->limit, request);
    if (status == HTTP_OK)
        exchange = answer(http, request, session, path);
    else
        send_line(request, status, failure.text);
    if (exchange) {
        exchange->session = session;
        g_queue_push_tail(&http->exchanges, exchange);
    } else {
        access_free_session(session);
    }
}

struct http *http_new(struct event_base *base, struct service *service, struct tls_context *tls,
                      struct failure *failure)
{
    struct http *http = g_new(struct http, 1);

    *http = (struct http){.service = service,
                          .server = evhttp_new(base),
                          .labelled = metrics_new_labelled(),
                          .group_walks = group_survey_new_walks()};
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(http->server, HEADERS_MAX_BYTES);
    evhttp_set_max_body_size(http->server, BODY_MAX_BYTES);
    evhttp_set_gencb(http->server, on_request, http);
    http->limit = connection_limit_new(base, http->server, service->settings, tls,
                                       HTTP_MAX_CONNECTIONS, failure);
    if (!http->limit)
        g_clear_pointer(&http, http_free);
    return http;
}

void http_free(struct http *http)
{
    http_abort(http);
    if (http->limit)
        connection_limit_flush(http->limit);
    evhttp_free(http->server);
    g_clear_pointer(&http->limit, connection_limit_free);
    g_hash_table_unref(http->labelled);
    g_hash_table_unref(http->group_walks);
    g_free(http);
}

static void exchange_free(struct exchange *exchange)
{
    exchange->kind->fini(exchange);
    access_free_session(exchange->session);
    g_free(exchange);
}

bool http_work(struct http *http)
{
    for (unsigned left = http->exchanges.length; left > 0 && http->service->stop != STOP_NOW;
         left--) {
        struct exchange *exchange = g_queue_pop_head(&http->exchanges);
        enum progress progress = exchange->done ? PROGRESS_WAITING : exchange->kind->step(exchange);

        g_queue_push_tail(&http->exchanges, exchange);
        if (progress == PROGRESS_DONE) {
            exchange->done = true;
            exchange->horizon = exchange->kind->held ? node_horizon(http->service) : 0;
        }
        if (progress != PROGRESS_WAITING)
            return true;
    }
    return false;
}

static bool is_answerable(const struct exchange *exchange)
{
    return exchange->done && exchange->horizon <= store_committed(exchange->service->store) &&
           !exchange->session->reply.gaps.head;
}

void http_settle(struct http *http)
{
    chart_samples_note(&http->samples, http->service);
    for (GList *link = http->exchanges.head, *next; link; link = next) {
        struct exchange *exchange = link->data;

        next = link->next;
        if (!payload_reply_fill(&exchange->session->reply))
            send_line(exchange->request, HTTP_INTERNAL, "A payload cannot be read from the disk.");
        else if (is_answerable(exchange))
            send_body(exchange->request, HTTP_OK, exchange->kind->content_type,
                      buffer_bytes(exchange->body));
        else
            continue;
        exchange_free(exchange);
        g_queue_delete_link(&http->exchanges, link);
    }
}

void http_abort(struct http *http)
{
    for (struct exchange *exchange; (exchange = g_queue_pop_head(&http->exchanges));) {
        send_line(exchange->request, HTTP_SERVUNAVAIL,
                  "The server has stopped serving. A change may or may not have been made.");
        exchange_free(exchange);
    }
}
