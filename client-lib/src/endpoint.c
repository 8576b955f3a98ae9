#include "endpoint.h"

#include "tls.h"

#include <ctype.h>
#include <event2/http.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

enum {
    DEFAULT_PORT = 7479,
    CONNECT_TIMEOUT_MS = 5000,
    REPLY_TIMEOUT_MS = 30000,
    RETRY_MS = 10000
};

#define URL_FORMS "redis://[:password@]host[:port], rediss://... or unix://[:password@]/path"

struct timeval timeval_of(int64_t ms)
{
    return (struct timeval){ms / 1000, ms % 1000 * 1000};
}

/* Sets `*copy` to the text without its percent-encoding, or NULL if it is empty. */
static bool decode(const char *text, size_t size, char **copy)
{
    char *encoded = strndup(text, size);

    *copy = encoded && size > 0 ? evhttp_uridecode(encoded, false, NULL) : NULL;
    free(encoded);
    return size == 0 || *copy;
}

/* With no colon, it is all password, as for redis-cli. */
static bool read_login(struct endpoint *endpoint, const char *login)
{
    const char *colon = login ? strchr(login, ':') : NULL;
    const char *password = colon ? colon + 1 : login;

    return !login || (decode(login, colon ? (size_t)(colon - login) : 0, &endpoint->user) &&
                      decode(password, strlen(password), &endpoint->password));
}

static delayq_status read_socket(struct endpoint *endpoint, const char *host, const char *path,
                                 struct error *error)
{
    if (host[0] || !path[0])
        return fail(error, DELAYQ_E_INVALID,
                    "a socket's URL has an absolute path, as in unix:///run/delayq.sock");
    endpoint->path = evhttp_uridecode(path, false, NULL);
    if (!endpoint->path)
        return fail_for_memory(error);
    if (strlen(endpoint->path) >= sizeof((struct sockaddr_un){0}.sun_path))
        return fail(error, DELAYQ_E_INVALID, "the socket's path is too long");
    snprintf(endpoint->label, sizeof endpoint->label, "%s", endpoint->path);
    return DELAYQ_OK;
}

static delayq_status read_host(struct endpoint *endpoint, const char *host, int port,
                               const char *path, struct error *error)
{
    bool bracketed = host[0] == '[';

    if (path[0] && strcmp(path, "/") != 0 && strcmp(path, "/0") != 0)
        return fail(error, DELAYQ_E_INVALID,
                    "delayq has only the database 0; in a password, write / as %%2F");
    host = host[0] ? host : "127.0.0.1";
    endpoint->host = bracketed ? strndup(host + 1, strlen(host) - 2) : strdup(host);
    endpoint->port = port < 0 ? DEFAULT_PORT : port;
    snprintf(endpoint->label, sizeof endpoint->label, "%s:%d", host, endpoint->port);
    return endpoint->host ? DELAYQ_OK : fail_for_memory(error);
}

static delayq_status read_parts(struct endpoint *endpoint, const struct evhttp_uri *uri,
                                const delayq_client_options *options, struct error *error)
{
    const char *scheme = uri && evhttp_uri_get_scheme(uri) ? evhttp_uri_get_scheme(uri) : "";
    bool secure = strcasecmp(scheme, "rediss") == 0;
    bool local = strcasecmp(scheme, "unix") == 0;

    if ((!secure && !local && strcasecmp(scheme, "redis") != 0) || evhttp_uri_get_query(uri) ||
        evhttp_uri_get_fragment(uri))
        return fail(error, DELAYQ_E_INVALID,
                    "the URL must be " URL_FORMS
                    ", with any @, /, ?, # or space in the password percent-encoded");
    if (!read_login(endpoint, evhttp_uri_get_userinfo(uri)))
        return fail_for_memory(error);

    const char *host = evhttp_uri_get_host(uri) ? evhttp_uri_get_host(uri) : "";
    delayq_status status = local ? read_socket(endpoint, host, evhttp_uri_get_path(uri), error)
                                 : read_host(endpoint, host, evhttp_uri_get_port(uri),
                                             evhttp_uri_get_path(uri), error);

    return status || !secure ? status : tls_new(options, &endpoint->tls, error);
}

static delayq_status read_url(struct endpoint *endpoint, const char *url,
                              const delayq_client_options *options, struct error *error)
{
    size_t size = strlen(url += strspn(url, " \t"));
    char *whole;

    while (size > 0 && isspace((unsigned char)url[size - 1]))
        size--;
    if (asprintf(&whole, "%s%.*s",
                 strstr(url, ":/") ? ""
                 : url[0] == '/'   ? "unix://"
                                   : "redis://",
                 (int)size, url) < 0)
        return fail_for_memory(error);

    struct evhttp_uri *uri = evhttp_uri_parse(whole);
    delayq_status status = read_parts(endpoint, uri, options, error);

    if (uri)
        evhttp_uri_free(uri);
    free(whole);
    return status;
}

static int64_t or_default(int64_t ms, int64_t default_ms)
{
    return ms > 0 ? LEAST(ms, LONGEST_MS) : default_ms;
}

static void endpoint_free(struct endpoint *endpoint)
{
    tls_free(endpoint->tls);
    free(endpoint->host);
    free(endpoint->path);
    free(endpoint->user);
    free(endpoint->password);
    free(endpoint->name);
    free(endpoint);
}

delayq_status endpoint_new(const char *url, const delayq_client_options *given,
                           struct endpoint **endpoint, struct error *error)
{
    delayq_client_options options;

    *endpoint = NULL;
    if (!options_are_sound(given, sizeof options))
        return fail(error, DELAYQ_E_INVALID,
                    "the options were not started from DELAYQ_CLIENT_OPTIONS_INIT");
    options_copy(&options, sizeof options, given);
    url = url ? url : getenv("DELAYQ_URL");

    struct endpoint *made = malloc(sizeof *made);

    if (!made)
        return fail_for_memory(error);
    *made = (struct endpoint){
        .references = 1,
        .name = options.name ? strdup(options.name) : NULL,
        .connect_timeout_ms =
            LEAST(or_default(options.connect_timeout_ms, CONNECT_TIMEOUT_MS), INT32_MAX / 2),
        .reply_timeout_ms = or_default(options.reply_timeout_ms, REPLY_TIMEOUT_MS),
        .retry_ms = options.retry_ms < 0 ? 0 : or_default(options.retry_ms, RETRY_MS)};

    delayq_status status =
        read_url(made, url && url[0] ? url : DELAYQ_DEFAULT_URL, &options, error);

    if (status)
        endpoint_free(made);
    else
        *endpoint = made;
    return status;
}

struct endpoint *endpoint_retain(struct endpoint *endpoint)
{
    endpoint->references++;
    return endpoint;
}

void endpoint_release(struct endpoint *endpoint)
{
    if (endpoint && --endpoint->references == 0)
        endpoint_free(endpoint);
}

delayq_status endpoint_fail(const struct endpoint *endpoint, const char *cause, struct error *error)
{
    return fail(error, DELAYQ_E_CONNECTION, "cannot reach the server at %s: %s", endpoint->label,
                cause);
}

static redisContext *open_socket(const struct endpoint *endpoint, bool blocking)
{
    struct timeval timeout = timeval_of(endpoint->connect_timeout_ms);

    if (!blocking)
        return endpoint->host ? redisConnectNonBlock(endpoint->host, endpoint->port)
                              : redisConnectUnixNonBlock(endpoint->path);
    return endpoint->host ? redisConnectWithTimeout(endpoint->host, endpoint->port, timeout)
                          : redisConnectUnixWithTimeout(endpoint->path, timeout);
}

redisContext *endpoint_dial(const struct endpoint *endpoint, bool blocking, struct error *error)
{
    redisContext *context = open_socket(endpoint, blocking);

    if (context && !context->err) {
        fcntl(context->fd, F_SETFD, FD_CLOEXEC);
        if (endpoint->host)
            redisEnableKeepAlive(context);
        if (blocking)
            redisSetTimeout(context, timeval_of(endpoint->connect_timeout_ms));
        if (!context->err && (!endpoint->tls || tls_start(endpoint->tls, endpoint->host, context)))
            return context;
    }
    endpoint_fail(endpoint, context && context->err ? context->errstr : "out of memory", error);
    redisFree(context);
    return NULL;
}

size_t endpoint_greet(const struct endpoint *endpoint, struct request requests[GREETING_REQUESTS])
{
    size_t count = 0;

    if (endpoint->password) {
        requests[count] = request_of("AUTH", SHAPE_TEXT, true);
        request_add_text(&requests[count], endpoint->user ? endpoint->user : "default");
        request_add_text(&requests[count++], endpoint->password);
    }
    if (endpoint->name) {
        requests[count] = request_of("CLIENT", SHAPE_TEXT, true);
        request_add_text(&requests[count], "SETNAME");
        request_add_text(&requests[count++], endpoint->name);
    }

    /* It fails while the server is loading, so nothing else is sent too early. */
    requests[count++] = request_of("PING", SHAPE_TEXT, true);
    return count;
}

delayq_status endpoint_judge_greeting(const struct endpoint *endpoint, const redisReply *reply,
                                      struct error *error)
{
    delayq_status status = reply_judge(reply, SHAPE_TEXT, error);

    if (status >= DELAYQ_OK)
        return DELAYQ_OK;
    return fail(error, status, "the server at %s says: %s", endpoint->label, error->text);
}

void endpoint_limit_resending(const struct endpoint *endpoint, struct request *request)
{
    /* The last try may begin as `retry_ms` ends, and has to connect and to greet. */
    int64_t last_try_ms =
        endpoint->reply_timeout_ms + endpoint->retry_ms + 2 * endpoint->connect_timeout_ms;

    if (request->remembered_ms != 0 && request->remembered_ms <= last_try_ms)
        request->resendable = false;
}

int64_t endpoint_patience_ms(const struct endpoint *endpoint, const struct request *request)
{
    return request->waits_ms == DELAYQ_FOREVER ? DELAYQ_FOREVER
                                               : request->waits_ms + endpoint->reply_timeout_ms;
}
