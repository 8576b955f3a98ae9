#include "net/endpoint.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "base/options.h"
#include "net/password_file.h"

#include <stdlib.h>

enum {
    CONNECT_TIMEOUT_MS = 5000,
    REPLY_TIMEOUT_MS = 30000,
    RETRY_MS = 10000,

    /* With several addresses there is somewhere else to turn, so a silent node gets less time. */
    CLUSTER_CONNECT_TIMEOUT_MS = 2000,
    CLUSTER_REPLY_TIMEOUT_MS = 5000,
    CLUSTER_WAIT_MS = 1000
};

static int64_t or_default(int64_t ms, int64_t default_ms)
{
    return ms > 0 ? LEAST(ms, LONGEST_MS) : default_ms;
}

static void set_timeouts(struct endpoint *endpoint, const delayq_client_options *options)
{
    bool several = endpoint->url.address_count > 1;

    endpoint->connect_timeout_ms =
        LEAST(or_default(options->connect_timeout_ms,
                         several ? CLUSTER_CONNECT_TIMEOUT_MS : CONNECT_TIMEOUT_MS),
              INT32_MAX / 2);
    endpoint->reply_timeout_ms = or_default(options->reply_timeout_ms,
                                            several ? CLUSTER_REPLY_TIMEOUT_MS : REPLY_TIMEOUT_MS);
    endpoint->retry_ms = options->retry_ms < 0 ? 0 : or_default(options->retry_ms, RETRY_MS);
    endpoint->longest_wait_ms = several ? CLUSTER_WAIT_MS : DELAYQ_FOREVER;
    endpoint->follows_failover_timeout = several && options->reply_timeout_ms <= 0;
}

static void endpoint_free(struct endpoint *endpoint)
{
    url_fini(&endpoint->url);
    free(endpoint->name);
    free(endpoint->password_file);
    free(endpoint);
}

/* A file that is bad from the start is the caller's mistake, as a bad URL is. */
static delayq_status use_password_file(struct endpoint *endpoint, const char *path,
                                       struct error *error)
{
    delayq_status status = password_file_locate(path, &endpoint->password_file, error);

    status = status ? status : password_file_read(path, &endpoint->url.password, error);
    return status == DELAYQ_E_AUTH ? DELAYQ_E_INVALID : status;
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
    *made = (struct endpoint){.references = 1, .name = options.name ? strdup(options.name) : NULL};

    delayq_status status =
        url_read(&made->url, url && url[0] ? url : DELAYQ_DEFAULT_URL, &options, error);

    if (!status && options.password_file)
        status = use_password_file(made, options.password_file, error);
    set_timeouts(made, &options);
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

static const char *user_of(const struct endpoint *endpoint)
{
    return endpoint->url.user ? endpoint->url.user : "default";
}

/* A user who is named logs in even with no password, or its requests would run as default's. */
static bool logs_in(const struct endpoint *endpoint)
{
    return endpoint->url.password || strcmp(user_of(endpoint), "default") != 0;
}

static size_t greet_with(const struct endpoint *endpoint, const char *password,
                         struct request requests[GREETING_REQUESTS])
{
    size_t count = 0;

    if (logs_in(endpoint)) {
        requests[count] = request_of("AUTH", SHAPE_TEXT, true);
        request_add_text(&requests[count], user_of(endpoint));
        request_add_text(&requests[count++], password ? password : "");
    }
    if (endpoint->name) {
        requests[count] = request_of("CLIENT", SHAPE_TEXT, true);
        request_add_text(&requests[count], "SETNAME");
        request_add_text(&requests[count++], endpoint->name);
    }

    /* It fails while the server is loading, so nothing else is sent too early. */
    requests[count++] = request_of("PING", SHAPE_TEXT, true);
    if (endpoint->follows_failover_timeout) {
        requests[count] = request_of("CONFIG", SHAPE_LIST, true);
        request_add_text(&requests[count], "GET");
        request_add_text(&requests[count++], "failover-timeout");
    }
    return count;
}

delayq_status endpoint_greet(const struct endpoint *endpoint,
                             struct request requests[GREETING_REQUESTS], size_t *count,
                             struct error *error)
{
    char *latest = NULL;
    delayq_status status = endpoint->password_file
                               ? password_file_read(endpoint->password_file, &latest, error)
                               : DELAYQ_OK;

    *count = status ? 0 : greet_with(endpoint, latest ? latest : endpoint->url.password, requests);
    free(latest);
    return status;
}

void endpoint_explain_login(const struct endpoint *endpoint, struct error *error)
{
    const char *path = endpoint->password_file;

    if (logs_in(endpoint))
        fail(error, DELAYQ_E_AUTH, "%s (as the user '%s'%s%s)", error->text, user_of(endpoint),
             path                     ? ", with the password in "
             : endpoint->url.password ? ""
                                      : ", with no password",
             path ? path : "");
    else
        fail(error, DELAYQ_E_AUTH, "%s (the URL has no login, as in redis://user:password@host)",
             error->text);
}

void endpoint_limit_resending(const struct endpoint *endpoint, struct request *request)
{
    /* The last try may begin as `retry_ms` ends, and has to connect and to greet. */
    int64_t last_try_ms = endpoint->reply_timeout_ms + endpoint->retry_ms +
                          2 * endpoint->connect_timeout_ms * (int64_t)endpoint->url.address_count;

    if (request->remembered_ms != 0 && request->remembered_ms <= last_try_ms)
        request->resendable = false;
}
