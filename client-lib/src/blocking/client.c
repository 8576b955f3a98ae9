#include "blocking/client.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "base/sigpipe.h"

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
                                  .router = router_of(endpoint),
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    return client;
}

/* False, with the connection closed, if the client has been interrupted. */
static bool set_connection(delayq_client *client, struct connection *connection)
{
    pthread_mutex_lock(&client->lock);

    bool wanted = !client->interrupted;

    connection_free(client->connection);
    client->connection = wanted ? connection : NULL;
    pthread_mutex_unlock(&client->lock);
    if (!wanted)
        connection_free(connection);
    return wanted;
}

static void connect_to(delayq_client *client, size_t address)
{
    if (address == client->address_index)
        return;
    pthread_mutex_lock(&client->lock);
    client->idle[client->address_index] = client->connection;
    client->connection = NULL;
    pthread_mutex_unlock(&client->lock);
    set_connection(client, client->idle[address]);
    client->idle[address] = NULL;
    client->address_index = address;
}

static const struct address *current_address(const delayq_client *client)
{
    return router_address(&client->router, client->address_index);
}

void client_disconnect(delayq_client *client)
{
    set_connection(client, NULL);
}

bool client_is_at(delayq_client *client, const struct address *address)
{
    pthread_mutex_lock(&client->lock);

    bool is_open = connection_is_open_to(client->connection, address);

    pthread_mutex_unlock(&client->lock);
    return is_open;
}

void client_end_wait(delayq_client *client)
{
    pthread_mutex_lock(&client->lock);
    if (client->connection)
        shutdown(client->connection->context->fd, SHUT_WR);
    pthread_mutex_unlock(&client->lock);
}

void client_interrupt(delayq_client *client, bool at_once)
{
    pthread_mutex_lock(&client->lock);
    client->interrupted = true;
    if (client->connection)
        shutdown(client->connection->context->fd, at_once ? SHUT_RDWR : SHUT_WR);
    pthread_mutex_unlock(&client->lock);
}

static delayq_status greet(delayq_client *client)
{
    struct connection *connection = client->connection;
    delayq_status status = DELAYQ_OK;

    while (!status && connection->greetings_left > 0) {
        redisReply *reply;

        status = connection_await_reply(connection, client->endpoint->connect_timeout_ms, &reply,
                                        &client->error);
        status = status ? status : connection_check_greeting(connection, reply, &client->error);
    }
    if (status)
        set_connection(client, NULL);
    return status;
}

/*
 * An idle connection is readable only if it has been closed, and then nothing has been risked. It
 * may also lead to an address whose number the router has since given to another.
 */
static delayq_status ensure_connection(delayq_client *client)
{
    if (client->connection &&
        address_equal(&client->connection->address, current_address(client)) &&
        poll(&(struct pollfd){.fd = client->connection->context->fd, .events = POLLIN}, 1, 0) == 0)
        return DELAYQ_OK;

    struct connection *connection;
    delayq_status status = connection_new(client->endpoint, current_address(client), true,
                                          &connection, &client->error);

    if (!set_connection(client, connection))
        return address_fail(current_address(client), "interrupted", &client->error);
    return status ? status : greet(client);
}

delayq_status client_connect_to(delayq_client *client, const struct request *request,
                                const struct address *address)
{
    struct sigpipe_guard guard;

    if (!router_assign(&client->router, request, address))
        return fail_for_memory(&client->error);
    connect_to(client, router_choose(&client->router, request));
    sigpipe_guard_enter(&guard);

    delayq_status status = ensure_connection(client);

    sigpipe_guard_leave(&guard, status != DELAYQ_OK);
    return status;
}

static bool is_unsent(const struct request *request)
{
    return request->status == DELAYQ_E_CONNECTION;
}

/* One try at one address. */
struct round {
    struct request *requests;
    size_t count;
    bool together;
    bool answered; /* some request has got its answer */
    bool refused;  /* some was turned away, and not to another address */
};

/* Reads the replies to those among these that have just been appended. */
static void read_replies(delayq_client *client, struct round *round, size_t first, size_t end)
{
    for (struct request *request = round->requests + first; request < round->requests + end;
         request++) {
        redisReply *reply;

        if (!request->in_flight)
            continue;
        request->in_flight = false;
        if (client->connection &&
            connection_await_reply(client->connection,
                                   connection_reply_timeout_ms(client->connection, request), &reply,
                                   &client->error))
            set_connection(client, NULL);
        if (client->connection)
            request_answer(request, reply, &client->error);
        else if (!request->resendable)
            request->status = DELAYQ_E_UNKNOWN;
        if (is_unsent(request))
            round->refused |= !router_redirect(&client->router, request);
        else
            round->answered = true;
    }
}

/* Sends the requests that belong here. DELAYQ_OK unless the address has failed them. */
static delayq_status send_unsent(delayq_client *client, struct round *round)
{
    for (size_t first = 0, end = 0;
         first < round->count && client->connection && (round->together || !round->refused);
         first = end) {
        for (size_t bytes = 0, count = 0;
             end < round->count && count < PIPELINE_REQUESTS && bytes < PIPELINE_BYTES; end++) {
            struct request *request = &round->requests[end];

            request->in_flight = is_unsent(request) &&
                                 (round->together ||
                                  router_choose(&client->router, request) == client->address_index);
            if (request->in_flight && !connection_queue(client->connection, request)) {
                set_connection(client, NULL);
                return fail_for_memory(&client->error);
            }
            bytes += request->in_flight ? request->size : 0;
            count += request->in_flight;
        }
        read_replies(client, round, first, end);
    }
    return client->connection && !round->refused ? DELAYQ_OK : DELAYQ_E_CONNECTION;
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

/* A transaction goes where the first of its commands that names something does. */
static const struct request *next_to_send(const struct round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        const struct request *request = &round->requests[i];

        if (is_unsent(request) && (!round->together || request->words > 1 || i + 1 == round->count))
            return request;
    }
    return NULL;
}

/*
 * Whether those that go together may be sent again: only if one was turned away, which spoils a
 * transaction. If so, all of them are made unsent.
 */
static bool begin_again(struct round *round)
{
    bool turned_away = false;

    for (size_t i = 0; i < round->count; i++)
        turned_away |= is_unsent(&round->requests[i]) && round->requests[i].reply;
    for (size_t i = 0; turned_away && i < round->count; i++)
        round->requests[i].status = DELAYQ_E_CONNECTION;
    round->answered = false;
    return turned_away;
}

/* Sets `*is_over` if trying again is ruled out, whatever is still unsent. */
static delayq_status play(delayq_client *client, struct round *round, bool *is_over)
{
    struct sigpipe_guard guard;

    connect_to(client, router_choose(&client->router, next_to_send(round)));
    sigpipe_guard_enter(&guard);

    delayq_status status = ensure_connection(client);

    if (!status && client->permit)
        status = client->permit(client->permit_context);

    bool connected = status == DELAYQ_OK;

    if (connected)
        status = send_unsent(client, round);
    sigpipe_guard_leave(&guard, status != DELAYQ_OK);
    *is_over = (status && status != DELAYQ_E_CONNECTION) ||
               (connected && round->together && !begin_again(round)) ||
               any_has(round->requests, round->count, DELAYQ_E_UNKNOWN);
    return status;
}

static void give_up_on_address(delayq_client *client, struct round *round)
{
    router_avoid(&client->router, client->address_index);
    for (size_t i = 0; i < round->count; i++)
        round->requests[i].sent_on_to = 0;
}

static delayq_status exchange(delayq_client *client, struct request *requests, size_t count,
                              bool together)
{
    int64_t give_up_ms = DELAYQ_FOREVER;

    for (unsigned failures = 0, hops = 0;;) {
        struct round round = {requests, count, .together = together};
        bool is_over;
        delayq_status status = play(client, &round, &is_over);

        hops = round.answered ? 0 : hops + 1;
        if (!status && (is_over || !any_has(requests, count, DELAYQ_E_CONNECTION)))
            return DELAYQ_OK;
        if (!status && hops <= MOST_HOPS)
            continue;
        give_up_on_address(client, &round);
        give_up_ms = LEAST(give_up_ms, deadline_after(client->retry_ms));
        if (is_over || (failures + 1 >= router_count(&client->router) && clock_ms() >= give_up_ms))
            return status ? status : DELAYQ_E_CONNECTION;
        pause_for(router_backoff_ms(&client->router, failures++));
        hops = 0;
    }
}

delayq_status client_fail_unknown(delayq_client *client)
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

    return status && any_has(requests, count, DELAYQ_E_UNKNOWN) ? client_fail_unknown(client)
                                                                : status;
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

    int64_t longest_ms = client && client->endpoint ? client->endpoint->longest_wait_ms : 0;

    for (unsigned tries = 0;; tries++) {
        struct request timed = request_copy(&request);
        int64_t sent_ms = clock_ms();
        int64_t left_ms =
            tries == 0 || deadline_ms == DELAYQ_FOREVER ? timeout_ms : deadline_ms - sent_ms;

        request_add_timeout(&timed, LEAST(left_ms, longest_ms));

        delayq_status status = client_exchange(client, &timed, 1, true);
        bool goes_on = !status && timed.status == DELAYQ_NONE && left_ms > longest_ms;

        /* A wait that was under way when the connection went is taken up again. */
        bool was_cut = status == DELAYQ_E_CONNECTION && timed.was_sent && client->retry_ms > 0;

        if (!(goes_on || was_cut) || clock_ms() >= deadline_ms) {
            request_fini(&request);
            return finish_call(&timed, status, reply);
        }
        request_fini(&timed);
        if (was_cut)
            pause_for(backoff_ms(clock_ms() - sent_ms > 1000 ? 0 : tries));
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
    (*client)->router = router_of((*client)->endpoint);
    status = exchange(*client, NULL, 0, true);
    (*client)->retry_ms = (*client)->endpoint->retry_ms;
    return status;
}

void delayq_close(delayq_client *client)
{
    if (!client)
        return;
    connection_free(client->connection);
    for (size_t i = 0; i < ROUTER_MAX_ADDRESSES; i++)
        connection_free(client->idle[i]);
    router_fini(&client->router);
    endpoint_release(client->endpoint);
    free(client);
}

const char *delayq_error(const delayq_client *client)
{
    return client ? client->error.text : "out of memory";
}
