#include "http/access.h"

#include "net/address.h"
#include "request/login.h"

#include <event2/bufferevent.h>
#include <glib.h>

static const char *const safety_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"}};

static const char *header(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static int socket_of(struct evhttp_request *request)
{
    return bufferevent_getfd(
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
}

static char *host_in(const char *authority)
{
    g_autofree char *url = g_strconcat("http://", authority, NULL);
    char *host = NULL;

    g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL);
    return host;
}

/* Another site can point its own name at this machine, and would then count as the same origin. */
static bool names_this_server(struct evhttp_request *request, const struct settings *settings)
{
    if (!header(request, "Host"))
        return true;

    struct address own = address_of_socket(socket_of(request));
    g_autofree char *own_host = host_in(address_format(&own).text);
    g_autofree char *host =
        strchr(header(request, "Host"), '@') ? NULL : host_in(header(request, "Host"));

    if (!host)
        return false;
    for (char **bound = settings->http_bind; *bound; bound++) {
        if (g_ascii_strcasecmp(host, *bound + (**bound == '-')) == 0)
            return true;
    }
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_strcmp0(host, own_host) == 0 ||
           g_strv_contains(CHOICES("127.0.0.1", "::1"), host);
}

/* A server that is open takes a login that it does not know for a proxy's own. */
static bool log_in(struct evhttp_request *request, struct session *session)
{
    const struct users *users = &session->service->users;
    const char *scheme = "Basic ";
    const char *offer = header(request, "Authorization");
    size_t size;

    if (!offer || g_ascii_strncasecmp(offer, scheme, strlen(scheme)) != 0)
        return users_are_open(users);

    g_autofree char *pair = (char *)g_base64_decode(offer + strlen(scheme), &size);
    const char *colon = size > 0 ? memchr(pair, ':', size) : NULL;
    struct bytes name = {pair, colon ? (size_t)(colon - pair) : 0};

    if (!colon || (users_are_open(users) && !users_find(users, name)))
        return users_are_open(users);
    return login_attempt(session, name, bytes_after((struct bytes){pair, size}, name.size + 1));
}

/* Browsers send Sec-Fetch-Site only to secure origins, but it holds behind any proxy. */
static bool is_same_origin(struct evhttp_request *request)
{
    const char *site = header(request, "Sec-Fetch-Site");
    const char *origin = header(request, "Origin");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    const char *host = header(request, "Host");

    if (site)
        return strcmp(site, "same-origin") == 0;
    return authority && host && g_ascii_strcasecmp(authority + strlen("://"), host) == 0;
}

static const char *cause_to_forbid(struct evhttp_request *request, const struct service *service)
{
    const struct settings *settings = service->settings;
    struct address peer = address_of_peer(socket_of(request));
    bool open = users_are_open(&service->users);

    if (open && settings->protected_mode && !address_is_local(&peer))
        return PROTECTED_MODE_TEXT;
    if (open && !names_this_server(request, settings))
        return "With no password set, delayq answers only to localhost, its own address and the "
               "names in http-bind. Set requirepass to use another name.";
    if (evhttp_request_get_command(request) == EVHTTP_REQ_POST && !is_same_origin(request))
        return "A POST must come from the dashboard's own origin.";
    return NULL;
}

struct session *access_new_session(struct evhttp_request *request, struct service *service)
{
    struct session *session = g_new(struct session, 1);
    struct address peer = address_of_peer(socket_of(request));
    struct address own = address_of_socket(socket_of(request));

    session_init_unlisted(session, service, address_format(&peer).text, address_format(&own).text);
    session_set_name(session, bytes_of("dashboard"));
    session->reply.resp3 = true;
    return session;
}

void access_free_session(struct session *session)
{
    session_fini(session);
    g_free(session);
}

int access_check(struct evhttp_request *request, struct session *session, bool needs_login,
                 struct failure *failure)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    const char *cause = cause_to_forbid(request, session->service);

    for (size_t i = 0; i < G_N_ELEMENTS(safety_headers); i++)
        evhttp_add_header(headers, safety_headers[i][0], safety_headers[i][1]);
    if (cause) {
        fail(failure, "%s", cause);
        return HTTP_FORBIDDEN;
    }
    if (!needs_login || log_in(request, session))
        return HTTP_OK;
    evhttp_add_header(headers, "WWW-Authenticate", "Basic realm=\"delayq\", charset=\"UTF-8\"");
    fail(failure,
         session->service->settings->aclfile[0]
             ? "Log in as one of the users in the server's aclfile."
             : "Log in as the user \"default\", with the server's password (requirepass).");
    return HTTP_UNAUTHORIZED;
}
