#include "net/url.h"

#include "net/tls.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

enum {
    DEFAULT_PORT = 7479
};

#define URL_FORMS                                                                                  \
    "redis://[[user]:password@]host[:port], rediss://... or unix://[[user]:password@]/path"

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

/*
 * With no colon, it is all password, as for redis-cli, unless that comes from a file. One login
 * holds for every address.
 */
static delayq_status read_login(struct url *url, const char *login, bool has_file,
                                struct error *error)
{
    if (!login)
        return DELAYQ_OK;

    const char *colon = strchr(login, ':');
    const char *secret = colon ? colon + 1 : has_file ? "" : login;
    size_t user_size = colon || has_file ? strcspn(login, ":") : 0;
    char *user = url->user;
    char *password = url->password;

    url->password = NULL;

    bool decoded =
        decode(login, user_size, &url->user) && decode(secret, strlen(secret), &url->password);
    bool agrees = (!password && !user) ||
                  (is_same(password, url->password, "") && is_same(user, url->user, "default"));

    free(user);
    free(password);
    if (!decoded)
        return fail_for_memory(error);
    if (has_file && url->password)
        return fail(
            error, DELAYQ_E_INVALID,
            "there is a password file, so the URL must have no password; write redis://user@host");
    return agrees ? DELAYQ_OK
                  : fail(error, DELAYQ_E_INVALID, "the addresses have different logins");
}

static delayq_status read_socket(struct address *address, const char *host, const char *path,
                                 struct error *error)
{
    if (host[0] || !path[0])
        return fail(error, DELAYQ_E_INVALID,
                    "a socket's URL has an absolute path, as in unix:///run/delayq.sock");

    char *decoded = evhttp_uridecode(path, false, NULL);

    if (!decoded)
        return fail_for_memory(error);
    snprintf(address->name, sizeof address->name, "%s", decoded);
    free(decoded);
    if (strlen(address->name) >= sizeof((struct sockaddr_un){0}.sun_path))
        return fail(error, DELAYQ_E_INVALID, "the socket's path is too long");
    return DELAYQ_OK;
}

static delayq_status read_host(struct address *address, const char *host, int port,
                               const char *path, struct error *error)
{
    size_t brackets = host[0] == '[';

    if (path[0] && strcmp(path, "/") != 0 && strcmp(path, "/0") != 0)
        return fail(error, DELAYQ_E_INVALID,
                    "delayq has only the database 0; in a password, write / as %%2F");
    if (port == 0 || strlen(host) >= sizeof address->name)
        return fail(error, DELAYQ_E_INVALID, "the URL's host is too long, or its port is 0");
    host = host[0] ? host : "127.0.0.1";
    memcpy(address->name, host + brackets, strlen(host) - 2 * brackets);
    address->port = port < 0 ? DEFAULT_PORT : port;
    return DELAYQ_OK;
}

static delayq_status read_parts(struct url *url, const struct evhttp_uri *uri,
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
    if (url->address_count > 0 && secure != (url->tls != NULL))
        return fail(error, DELAYQ_E_INVALID, "either all addresses are rediss://, or none");

    struct address *address = &url->addresses[url->address_count++];
    const char *host = evhttp_uri_get_host(uri) ? evhttp_uri_get_host(uri) : "";
    const char *path = evhttp_uri_get_path(uri);
    delayq_status status =
        read_login(url, evhttp_uri_get_userinfo(uri), options->password_file != NULL, error);

    if (!status)
        status = local ? read_socket(address, host, path, error)
                       : read_host(address, host, evhttp_uri_get_port(uri), path, error);
    return status || !secure || url->tls ? status : tls_context_new(options, &url->tls, error);
}

static delayq_status read_one(struct url *url, const char *text, size_t size,
                              const delayq_client_options *options, struct error *error)
{
    const char *scheme = text[0] == '/' ? "unix://" : url->tls ? "rediss://" : "redis://";
    char *whole;

    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    if (asprintf(&whole, "%s%.*s", memmem(text, size, ":/", 2) ? "" : scheme, (int)size, text) < 0)
        return fail_for_memory(error);

    struct evhttp_uri *uri = evhttp_uri_parse(whole);
    delayq_status status = read_parts(url, uri, options, error);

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

delayq_status url_read(struct url *url, const char *urls, const delayq_client_options *options,
                       struct error *error)
{
    delayq_status status = DELAYQ_OK;

    url->addresses = calloc(URL_MAX_ADDRESSES, sizeof *url->addresses);
    if (!url->addresses)
        return fail_for_memory(error);
    while (!status && (*(urls += strspn(urls, ", \t\r\n")) || url->address_count == 0)) {
        if (url->address_count == URL_MAX_ADDRESSES)
            return fail(error, DELAYQ_E_INVALID, "a URL has at most %d addresses",
                        URL_MAX_ADDRESSES);
        status = read_one(url, urls, first_length(urls), options, error);
        urls += first_length(urls);
    }
    return status;
}

void url_fini(struct url *url)
{
    tls_context_free(url->tls);
    free(url->addresses);
    free(url->user);
    free(url->password);
}
