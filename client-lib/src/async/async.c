/* The asynchronous producer and consumer. */
#include "async/pool.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/minmax.h"
#include "protocol/commands.h"

#include <event2/event.h>
#include <stdlib.h>

enum {
    RETRY_MS = 1000 /* after trouble that reconnecting did not mend */
};

struct delayq_async {
    struct event_base *base;
    struct endpoint *endpoint;
    struct pool *pool; /* NULL if it could not be made */
    struct error error;
};

/* It takes on a pool of its own, and only while the async's, for answers, is connected. */
struct delayq_consumer {
    delayq_async *async;
    struct pool *pool;
    struct request take;
    struct event *prompt; /* to take again */
    delayq_job_callback *callback;
    void *context;
    size_t room;
    bool noack;
    bool taking;
    struct pending *check; /* the request that is finding out whether answers can be sent */
    bool *alive;           /* while it delivers: set to false if a callback frees it */
};

delayq_status delayq_async_new(struct event_base *base, const char *url,
                               const delayq_client_options *options, delayq_async **made)
{
    if (!made)
        return DELAYQ_E_INVALID;

    delayq_async *async = *made = calloc(1, sizeof *async);

    if (!async)
        return DELAYQ_E_MEMORY;
    if (!base)
        return fail(&async->error, DELAYQ_E_INVALID, "there is no event_base");

    delayq_status status = endpoint_new(url, options, &async->endpoint, &async->error);

    if (status)
        return status;
    async->base = base;
    async->pool = pool_new(base, async->endpoint);
    return async->pool ? DELAYQ_OK : fail_for_memory(&async->error);
}

void delayq_async_free(delayq_async *async)
{
    if (!async)
        return;
    pool_free(async->pool);
    endpoint_release(async->endpoint);
    free(async);
}

const char *delayq_async_error(const delayq_async *async)
{
    return async ? async->error.text : "out of memory";
}

static delayq_status send_request(delayq_async *async, struct request request,
                                  delayq_callback *callback, void *context)
{
    if (async && async->pool)
        return pool_send(async->pool, request, callback, context, &async->error);
    request_fini(&request);
    return DELAYQ_E_INVALID;
}

delayq_status delayq_async_enqueue(delayq_async *async, delayq_bytes queue, delayq_bytes payload,
                                   const delayq_job_options *options, delayq_callback *callback,
                                   void *context)
{
    return send_request(async, command_enqueue(queue, payload, options), callback, context);
}

delayq_status delayq_async_extend(delayq_async *async, delayq_bytes queue, delayq_bytes receipt,
                                  int64_t lease_ms, delayq_callback *callback, void *context)
{
    return send_request(async, command_extend(queue, receipt, lease_ms), callback, context);
}

delayq_status delayq_async_extend_with(delayq_async *async, delayq_bytes queue,
                                       delayq_bytes receipt, const delayq_extend_options *options,
                                       delayq_callback *callback, void *context)
{
    return send_request(async, command_extend_with(queue, receipt, options), callback, context);
}

delayq_status delayq_async_command(delayq_async *async, size_t count, const delayq_bytes *words,
                                   delayq_callback *callback, void *context)
{
    return send_request(async, command_of_words(count, words), callback, context);
}

/* From a later turn of the loop, so that one take fills all the room that this turn makes. */
static void take_after(delayq_consumer *consumer, int64_t ms)
{
    struct timeval after = timeval_of(ms);

    if (!consumer->taking && !consumer->check && !evtimer_pending(consumer->prompt, NULL))
        event_add(consumer->prompt, &after);
}

static bool can_answer(const delayq_consumer *consumer)
{
    return consumer->noack || pool_is_open_to(consumer->async->pool,
                                              pool_address_for(consumer->pool, &consumer->take));
}

/* The second request counts only if the server has refused the first. */
static void hand_back(delayq_consumer *consumer, const delayq_delivery *delivery)
{
    struct error *error = &consumer->async->error;

    pool_send(consumer->pool, command_hand_back(delivery, true), NULL, NULL, error);
    pool_send(consumer->pool, command_hand_back(delivery, false), NULL, NULL, error);
}

static void on_deliveries(delayq_status status, const delayq_reply *reply, const char *error,
                          void *context)
{
    delayq_consumer *consumer = context;
    size_t count = LEAST(delayq_reply_count(reply), consumer->room);
    bool alive = true;

    if (count > 0 && !can_answer(consumer)) {
        for (size_t i = 0; i < count; i++)
            hand_back(consumer, (const delayq_delivery *)delayq_reply_item(reply, i));
        count = 0;
    }
    consumer->taking = false;
    consumer->room -= count;
    consumer->alive = &alive;
    take_after(consumer, status < DELAYQ_OK ? RETRY_MS : 0);
    if (status < DELAYQ_OK)
        consumer->callback(consumer, NULL, error, consumer->context);
    for (size_t i = 0; i < count && alive; i++)
        consumer->callback(consumer, (delayq_delivery *)reply_detach((redisReply *)reply, i), NULL,
                           consumer->context);
    if (alive)
        consumer->alive = NULL;
}

static void take(delayq_consumer *consumer)
{
    struct request request = request_copy(&consumer->take);

    request_add_number(&request, "COUNT", (int64_t)LEAST(consumer->room, TAKE_MAX_JOBS), "");
    request_add_timeout(&request, consumer->async->endpoint->longest_wait_ms);
    consumer->taking = pool_send(consumer->pool, request, on_deliveries, consumer,
                                 &consumer->async->error) == DELAYQ_OK;
    take_after(consumer, RETRY_MS);
}

static void on_checked(delayq_status status, const delayq_reply *reply, const char *error,
                       void *context)
{
    delayq_consumer *consumer = context;
    struct error trouble;

    (void)reply;
    consumer->check = NULL;

    /* A name that is bad or forbidden is the take's to report. */
    if (status >= DELAYQ_OK || status == DELAYQ_E_INVALID ||
        (status == DELAYQ_E_AUTH && can_answer(consumer))) {
        take(consumer);
        return;
    }
    fail(&trouble, status, "no jobs are taken until they can be answered: %s", error);
    take_after(consumer, RETRY_MS);
    consumer->callback(consumer, NULL, trouble.text, consumer->context);
}

/* A request that names the queue makes the connection for answers. A consumer may run this one. */
static void check(delayq_consumer *consumer)
{
    delayq_async *async = consumer->async;
    struct request request = command_on_job(
        "JOB", SHAPE_ANY, true, request_first_argument(&consumer->take), delayq_str("(none)"));

    request.is_urgent = true;
    pool_assign(async->pool, &consumer->take, pool_address_for(consumer->pool, &consumer->take));
    if (send_request(async, request, on_checked, consumer) == DELAYQ_OK)
        consumer->check = pool_latest(async->pool);
    take_after(consumer, RETRY_MS);
}

static void on_prompt(evutil_socket_t none, short what, void *context)
{
    delayq_consumer *consumer = context;

    (void)none;
    (void)what;
    if (consumer->room > 0 && can_answer(consumer))
        take(consumer);
    else if (consumer->room > 0)
        check(consumer);
}

delayq_status delayq_consumer_new(delayq_async *async, delayq_bytes queue,
                                  const delayq_take_options *options, size_t window,
                                  delayq_job_callback *callback, void *context,
                                  delayq_consumer **made)
{
    if (made)
        *made = NULL;
    if (!async || !async->pool)
        return DELAYQ_E_INVALID;
    if (!made || !callback || window == 0)
        return fail(&async->error, DELAYQ_E_INVALID,
                    "a consumer needs a callback, a window above zero, and a place for its handle");

    delayq_consumer *consumer = malloc(sizeof *consumer);

    if (!consumer)
        return fail_for_memory(&async->error);
    *consumer = (delayq_consumer){.async = async,
                                  .pool = pool_new(async->base, async->endpoint),
                                  .take = command_take(true, queue, options),
                                  .prompt = evtimer_new(async->base, on_prompt, consumer),
                                  .callback = callback,
                                  .context = context,
                                  .room = window};
    consumer->noack = !consumer->take.resendable;

    delayq_status status = consumer->pool && consumer->prompt
                               ? request_check(&consumer->take, &async->error)
                               : fail_for_memory(&async->error);

    if (status) {
        delayq_consumer_free(consumer);
        return status;
    }
    take_after(consumer, 0);
    *made = consumer;
    return DELAYQ_OK;
}

void delayq_consumer_free(delayq_consumer *consumer)
{
    if (!consumer)
        return;
    if (consumer->alive)
        *consumer->alive = false;
    if (consumer->check)
        pool_cancel_callback(consumer->check);
    pool_free(consumer->pool);
    if (consumer->prompt)
        event_free(consumer->prompt);
    request_fini(&consumer->take);
    free(consumer);
}

static delayq_status answer(delayq_consumer *consumer, delayq_delivery *delivery,
                            struct request request, delayq_callback *callback, void *context)
{
    delayq_delivery_free(delivery);
    if (consumer && delivery) {
        consumer->room++;
        take_after(consumer, 0);
    }
    if (consumer && delivery && !consumer->noack)
        return send_request(consumer->async, request, callback, context);
    request_fini(&request);
    return consumer && delivery ? DELAYQ_NONE : DELAYQ_E_INVALID;
}

delayq_status delayq_consumer_ack(delayq_consumer *consumer, delayq_delivery *delivery,
                                  delayq_bytes result, delayq_callback *callback, void *context)
{
    return answer(
        consumer, delivery,
        command_ack(delayq_delivery_queue(delivery), delayq_delivery_receipt(delivery), result),
        callback, context);
}

delayq_status delayq_consumer_nack(delayq_consumer *consumer, delayq_delivery *delivery,
                                   const delayq_nack_options *options, delayq_callback *callback,
                                   void *context)
{
    return answer(
        consumer, delivery,
        command_nack(delayq_delivery_queue(delivery), delayq_delivery_receipt(delivery), options),
        callback, context);
}
