#include "url.h"

#include "tls.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

enum {
    DEFAULT_PORT = 7479
};

#define URL_FORMS "redis://[:password@]host[:port], rediss://... or unix://[:password@]/path"

/* Sets `*copy` to the text without its percent-encoding, or NULL if it is empty. */
static bool decode(const char *text, size_t size, char **copy)
{
    char *encoded = strndup(text, size);

    *copy = encoded && size > 0 ? evhttp_uridecode(encoded, false, NULL) : NULL;
    free(encoded);
    return size == 0 || *copy;
}

static bool is_same(const char *a, const char *b, const char *fallback)
{
    return strcmp(a ? a : fallback, b ? b : fallback) == 0;
}

/* With no colon, it is all password, as for redis-cli. One login holds for every address. */
static delayq_status read_login(struct endpoint *endpoint, const char *login, struct error *error)
{
    if (!login)
        return DELAYQ_OK;

    const char *colon = strchr(login, ':');
    const char *secret = colon ? colon + 1 : login;
    char *user = endpoint->user;
    char *password = endpoint->password;

    endpoint->password = NULL;

    bool decoded = decode(login, colon ? (size_t)(colon - login) : 0, &endpoint->user) &&
                   decode(secret, strlen(secret), &endpoint->password);
    bool agrees = !password || (is_same(password, endpoint->password, "") &&
                                is_same(user, endpoint->user, "default"));

    free(user);
    free(password);
    if (!decoded)
        return fail_for_memory(error);
    return agrees ? DELAYQ_OK
                  : fail(error, DELAYQ_E_INVALID, "the addresses have different logins");
}

static delayq_status read_socket(struct place *place, const char *host, const char *path,
                                 struct error *error)
{
    if (host[0] || !path[0])
        return fail(error, DELAYQ_E_INVALID,
                    "a socket's URL has an absolute path, as in unix:///run/delayq.sock");

    char *decoded = evhttp_uridecode(path, false, NULL);

    if (!decoded)
        return fail_for_memory(error);
    snprintf(place->name, sizeof place->name, "%s", decoded);
    free(decoded);
    if (strlen(place->name) >= sizeof((struct sockaddr_un){0}.sun_path))
        return fail(error, DELAYQ_E_INVALID, "the socket's path is too long");
    return DELAYQ_OK;
}

static delayq_status read_host(struct place *place, const char *host, int port, const char *path,
                               struct error *error)
{
    size_t brackets = host[0] == '[';

    if (path[0] && strcmp(path, "/") != 0 && strcmp(path, "/0") != 0)
        return fail(error, DELAYQ_E_INVALID,
                    "delayq has only the database 0; in a password, write / as %%2F");
    if (port == 0 || strlen(host) >= sizeof place->name)
        return fail(error, DELAYQ_E_INVALID, "the URL's host is too long, or its port is 0");
    host = host[0] ? host : "127.0.0.1";
    memcpy(place->name, host + brackets, strlen(host) - 2 * brackets);
    place->port = port < 0 ? DEFAULT_PORT : port;
    return DELAYQ_OK;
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
    if (endpoint->place_count > 0 && secure != (endpoint->tls != NULL))
        return fail(error, DELAYQ_E_INVALID, "either all addresses are rediss://, or none");

    struct place *place = &endpoint->places[endpoint->place_count++];
    const char *host = evhttp_uri_get_host(uri) ? evhttp_uri_get_host(uri) : "";
    const char *path = evhttp_uri_get_path(uri);
    delayq_status status = read_login(endpoint, evhttp_uri_get_userinfo(uri), error);

    if (!status)
        status = local ? read_socket(place, host, path, error)
                       : read_host(place, host, evhttp_uri_get_port(uri), path, error);
    return status || !secure || endpoint->tls ? status
                                              : tls_context_new(options, &endpoint->tls, error);
}

static delayq_status read_one(struct endpoint *endpoint, const char *url, size_t size,
                              const delayq_client_options *options, struct error *error)
{
    const char *scheme = url[0] == '/' ? "unix://" : endpoint->tls ? "rediss://" : "redis://";
    char *whole;

    while (size > 0 && isspace((unsigned char)url[size - 1]))
        size--;
    if (asprintf(&whole, "%s%.*s", memmem(url, size, ":/", 2) ? "" : scheme, (int)size, url) < 0)
        return fail_for_memory(error);

    struct evhttp_uri *uri = evhttp_uri_parse(whole);
    delayq_status status = read_parts(endpoint, uri, options, error);

    if (uri)
        evhttp_uri_free(uri);
    free(whole);
    return status;
}

/* A comma in a password or in a socket's path parts nothing. */
static size_t first_length(const char *urls)
{
    if (urls[0] == '/' || strncasecmp(urls, "unix:", strlen("unix:")) == 0)
        return strlen(urls);

    size_t length = strcspn(urls, ",");
    const char *at = strchr(urls + length, '@');
    bool has_login = memchr(urls, '@', length);
    bool is_in_login =
        !has_login && at && !memmem(urls + length, (size_t)(at - urls) - length, ":/", 2);

    return is_in_login ? (size_t)(at - urls) + strcspn(at, ",") : length;
}

delayq_status url_read(struct endpoint *endpoint, const char *urls,
                       const delayq_client_options *options, struct error *error)
{
    delayq_status status = DELAYQ_OK;

    endpoint->places = calloc(ENDPOINT_MAX_PLACES, sizeof *endpoint->places);
    if (!endpoint->places)
        return fail_for_memory(error);
    while (!status && (*(urls += strspn(urls, ", \t\r\n")) || endpoint->place_count == 0)) {
        if (endpoint->place_count == ENDPOINT_MAX_PLACES)
            return fail(error, DELAYQ_E_INVALID, "a URL has at most %d addresses",
                        ENDPOINT_MAX_PLACES);
        status = read_one(endpoint, urls, first_length(urls), options, error);
        urls += first_length(urls);
    }
    return status;
}
