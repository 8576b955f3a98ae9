#include "client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

/* Replies are read after this many requests, so that neither side's buffers fill. */
enum {
    PIPELINE_REQUESTS = 1000,
    PIPELINE_BYTES = 4 * 1024 * 1024
};

delayq_client *client_new(struct endpoint *endpoint)
{
    delayq_client *client = malloc(sizeof *client);

    if (client)
        *client = (delayq_client){.endpoint = endpoint ? endpoint_retain(endpoint) : NULL,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    return client;
}

/* False, with the connection closed, if the client has been interrupted. */
static bool set_context(delayq_client *client, redisContext *context)
{
    pthread_mutex_lock(&client->lock);

    bool wanted = !client->interrupted;

    redisFree(client->context);
    client->context = wanted ? context : NULL;
    pthread_mutex_unlock(&client->lock);
    if (!wanted)
        redisFree(context);
    return wanted;
}

void client_interrupt(delayq_client *client, bool at_once)
{
    pthread_mutex_lock(&client->lock);
    client->interrupted = true;
    if (client->context)
        shutdown(client->context->fd, at_once ? SHUT_RDWR : SHUT_WR);
    pthread_mutex_unlock(&client->lock);
}

static delayq_status lose_connection(delayq_client *client)
{
    const redisContext *context = client->context;
    bool timed_out = context->err != REDIS_ERR_EOF && context->err != REDIS_ERR_PROTOCOL &&
                     (errno == EAGAIN || errno == ETIMEDOUT);

    endpoint_fail(client->endpoint, timed_out ? "no reply in time" : context->errstr,
                  &client->error);
    set_context(client, NULL);
    return DELAYQ_E_CONNECTION;
}

static delayq_status greet(delayq_client *client)
{
    struct request requests[GREETING_REQUESTS];
    size_t count = endpoint_greet(client->endpoint, requests);
    delayq_status status = DELAYQ_OK;

    for (size_t i = 0; i < count && !status; i++) {
        if (requests[i].flaw || !request_append_to(&requests[i], client->context))
            status = fail_for_memory(&client->error);
    }
    for (size_t i = 0; i < count; i++) {
        if (!status && redisGetReply(client->context, (void **)&requests[i].reply) != REDIS_OK)
            status = lose_connection(client);
        if (!status)
            status = endpoint_judge_greeting(client->endpoint, requests[i].reply, &client->error);
        request_fini(&requests[i]);
    }
    if (status)
        set_context(client, NULL);
    return status;
}

/* An idle connection is readable only if it has been closed, and then nothing has been risked. */
static delayq_status ensure_connection(delayq_client *client)
{
    if (client->context &&
        poll(&(struct pollfd){.fd = client->context->fd, .events = POLLIN}, 1, 0) == 0)
        return DELAYQ_OK;

    redisContext *context = endpoint_dial(client->endpoint, true, &client->error);

    client->patience_ms = client->endpoint->connect_timeout_ms;
    if (!set_context(client, context))
        return endpoint_fail(client->endpoint, "interrupted", &client->error);
    return context ? greet(client) : DELAYQ_E_CONNECTION;
}

static void set_patience(delayq_client *client, const struct request *request)
{
    int64_t patience_ms = endpoint_patience_ms(client->endpoint, request);

    if (patience_ms != client->patience_ms)
        redisSetTimeout(client->context,
                        timeval_of(patience_ms == DELAYQ_FOREVER ? 0 : patience_ms));
    client->patience_ms = patience_ms;
}

static bool is_unsent(const struct request *request)
{
    return request->status == DELAYQ_E_CONNECTION;
}

/* Reads the replies to the unsent requests among these, which have just been appended. */
static delayq_status read_replies(delayq_client *client, struct request *requests, size_t count)
{
    delayq_status status = DELAYQ_OK;

    for (struct request *request = requests; request < requests + count; request++) {
        void *reply;

        if (!is_unsent(request))
            continue;
        if (client->context)
            set_patience(client, request);
        if (client->context && redisGetReply(client->context, &reply) != REDIS_OK)
            status = lose_connection(client);
        if (client->context)
            request_answer(request, reply, &client->error);
        else if (!request->resendable)
            request->status = DELAYQ_E_UNKNOWN;
        status = is_unsent(request) ? DELAYQ_E_CONNECTION : status;
    }
    return status;
}

static delayq_status send_unsent(delayq_client *client, struct request *requests, size_t count)
{
    delayq_status status = DELAYQ_OK;

    for (size_t first = 0, end = 0; first < count && !status; first = end) {
        for (size_t bytes = 0;
             end < count && end - first < PIPELINE_REQUESTS && bytes < PIPELINE_BYTES; end++) {
            if (is_unsent(&requests[end]) && !request_append_to(&requests[end], client->context)) {
                set_context(client, NULL);
                return fail_for_memory(&client->error);
            }
            bytes += requests[end].size;
        }
        status = read_replies(client, requests + first, end - first);
    }
    return status;
}

static bool any_has(const struct request *requests, size_t count, delayq_status status)
{
    while (count > 0 && requests[count - 1].status != status)
        count--;
    return count > 0;
}

static void pause_for(int64_t ms)
{
    poll(NULL, 0, (int)ms);
}

/* With `tries_once`, stops after the requests have been on the wire. */
static delayq_status exchange(delayq_client *client, struct request *requests, size_t count,
                              bool tries_once)
{
    int64_t give_up_ms = DELAYQ_FOREVER;
    delayq_status status;
    struct pipe_guard guard;

    for (unsigned failures = 0;; failures++) {
        pipe_guard_enter(&guard);
        status = ensure_connection(client);

        bool connected = status == DELAYQ_OK;

        if (connected)
            status = send_unsent(client, requests, count);
        pipe_guard_leave(&guard, status != DELAYQ_OK);
        if (status != DELAYQ_E_CONNECTION || (connected && tries_once))
            break;
        give_up_ms = LEAST(give_up_ms, deadline_after(client->retry_ms));
        if (clock_ms() >= give_up_ms || any_has(requests, count, DELAYQ_E_UNKNOWN))
            break;
        pause_for(backoff_ms(failures));
    }
    return status;
}

delayq_status client_doubt(delayq_client *client)
{
    return fail(&client->error, DELAYQ_E_UNKNOWN,
                "%s; the request may or may not have had its effect", client->error.text);
}

delayq_status client_exchange(delayq_client *client, struct request *requests, size_t count,
                              bool together)
{
    if (!client || !client->endpoint)
        return DELAYQ_E_INVALID;
    for (size_t i = 0; i < count; i++) {
        delayq_status flaw = request_check(&requests[i], &client->error);

        if (flaw)
            return flaw;
        endpoint_limit_resending(client->endpoint, &requests[i]);
    }

    delayq_status status = exchange(client, requests, count, together);

    return status && any_has(requests, count, DELAYQ_E_UNKNOWN) ? client_doubt(client) : status;
}

static delayq_status finish_call(struct request *request, delayq_status status,
                                 delayq_reply **reply)
{
    status = status ? status : request->status;
    if (reply) {
        *reply = status == DELAYQ_OK ? (delayq_reply *)request->reply : NULL;
        request->reply = status == DELAYQ_OK ? NULL : request->reply;
    }
    request_fini(request);
    return status;
}

delayq_status client_call(delayq_client *client, struct request request, delayq_reply **reply)
{
    return finish_call(&request, client_exchange(client, &request, 1, false), reply);
}

delayq_status client_call_waiting(delayq_client *client, struct request request, int64_t timeout_ms,
                                  delayq_reply **reply)
{
    int64_t deadline_ms = deadline_after(timeout_ms);

    for (unsigned losses = 0;; losses++) {
        struct request timed = request_copy(&request);
        int64_t sent_ms = clock_ms();

        request_add_timeout(&timed, losses == 0 || deadline_ms == DELAYQ_FOREVER
                                        ? timeout_ms
                                        : deadline_ms - sent_ms);

        delayq_status status = client_exchange(client, &timed, 1, true);

        /* A wait that was under way when the connection went is taken up again. */
        if (status != DELAYQ_E_CONNECTION || !timed.was_sent || client->retry_ms == 0 ||
            clock_ms() >= deadline_ms) {
            request_fini(&request);
            return finish_call(&timed, status, reply);
        }
        request_fini(&timed);
        pause_for(backoff_ms(clock_ms() - sent_ms > 1000 ? 0 : losses));
    }
}

delayq_status delayq_connect(const char *url, const delayq_client_options *options,
                             delayq_client **client)
{
    if (!client)
        return DELAYQ_E_INVALID;
    *client = client_new(NULL);
    if (!*client)
        return DELAYQ_E_MEMORY;

    delayq_status status = endpoint_new(url, options, &(*client)->endpoint, &(*client)->error);

    if (status)
        return status;
    status = exchange(*client, NULL, 0, true);
    (*client)->retry_ms = (*client)->endpoint->retry_ms;
    return status;
}

void delayq_close(delayq_client *client)
{
    if (!client)
        return;
    redisFree(client->context);
    endpoint_release(client->endpoint);
    free(client);
}

const char *delayq_error(const delayq_client *client)
{
    return client ? client->error.text : "out of memory";
}
