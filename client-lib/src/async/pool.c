#include "async/pool.h"

#include "async/pipeline.h"
#include "base/clock.h"
#include "base/minmax.h"

#include <event2/event.h>
#include <stdlib.h>

struct pool {
    struct pipelines pipelines;
    struct endpoint *endpoint;
    struct router router;
    struct pipeline *by_address[ROUTER_MAX_ADDRESSES];

    /* While there are any of these, a new request waits behind them, to keep the order. */
    struct pendings returned; /* by a pipeline */
    struct pendings waiting;
    struct pending *latest;
    struct event *timer; /* for sending them on */
    unsigned failures;
    bool troubled; /* not all of those returned were merely redirected */
};

static void complete(struct pool *pool, struct pending *pending, delayq_status status)
{
    struct error error = pool->pipelines.error;

    if (pending->callback && !pool->pipelines.closing)
        pending->callback(status, status < DELAYQ_OK ? NULL : reply_public(pending->request.reply),
                          status < DELAYQ_OK ? error.text : NULL, pending->context);
    request_fini(&pending->request);
    free(pending);
}

static void send_on_after(struct pool *pool, int64_t ms)
{
    struct timeval after = timeval_of(ms);

    if (!evtimer_pending(pool->timer, NULL))
        event_add(pool->timer, &after);
}

/* Takes back a request that has had no effect, or that is safe to send again. */
static void take_back(struct pool *pool, struct pending *pending, size_t address)
{
    struct request *request = &pending->request;
    bool moved = router_redirect(&pool->router, request) && ++pending->hops <= MOST_HOPS;

    /* Or a connection that cannot be made would pass for the same redirect again. */
    freeReplyObject(request->reply);
    request->reply = NULL;
    if (!moved) {
        request->sent_on_to = pending->hops = 0;
        pending->give_up_ms = LEAST(pending->give_up_ms, deadline_after(pool->endpoint->retry_ms));
        if (!pool->troubled)
            router_avoid(&pool->router, address);
        pool->troubled = true;
    }
    if (!moved && ++pending->failures >= router_count(&pool->router) &&
        clock_ms() >= pending->give_up_ms) {
        complete(pool, pending, DELAYQ_E_CONNECTION);
    } else {
        STAILQ_INSERT_TAIL(&pool->returned, pending, entry);
        pending->returned_by = address;
    }
    send_on_after(pool, moved ? 0 : router_backoff_ms(&pool->router, pool->failures));
}

static void on_done(struct pipelines *pipelines, size_t address, struct pending *pending,
                    delayq_status status)
{
    struct pool *pool = (struct pool *)pipelines;

    if (status == DELAYQ_E_CONNECTION && !pipelines->closing) {
        take_back(pool, pending, address);
        return;
    }
    pool->failures = status < DELAYQ_OK ? pool->failures : 0;
    if (!STAILQ_EMPTY(&pool->returned) && !pipelines->closing)
        send_on_after(pool, 0);
    complete(pool, pending, status);
}

static void dispatch(struct pool *pool, struct pending *pending)
{
    size_t address = router_choose(&pool->router, &pending->request);
    struct pipeline **pipeline = &pool->by_address[address];

    if (!*pipeline)
        *pipeline = pipeline_new(&pool->pipelines, address);
    if (*pipeline)
        pipeline_send(*pipeline, router_address(&pool->router, address), pending);
    else
        complete(pool, pending, fail_for_memory(&pool->pipelines.error));
}

/* Later requests for the same queue may be on their way back too, and must not be overtaken. */
static bool awaits_more_returns(const struct pool *pool)
{
    const struct pending *first = STAILQ_FIRST(&pool->returned);

    return first && pipeline_has_sent(pool->by_address[first->returned_by]);
}

static void on_timer(evutil_socket_t none, short what, void *context)
{
    struct pool *pool = context;
    struct pendings all = STAILQ_HEAD_INITIALIZER(all);

    (void)none;
    (void)what;
    if (awaits_more_returns(pool))
        return;
    pool->failures += pool->troubled;
    pool->troubled = false;
    STAILQ_CONCAT(&all, &pool->returned);
    STAILQ_CONCAT(&all, &pool->waiting);
    pool->pipelines.busy = true;
    for (struct pending *pending; (pending = pendings_take_first(&all));)
        dispatch(pool, pending);
    pipelines_finish_event(&pool->pipelines);
}

static void release(struct pipelines *pipelines)
{
    struct pool *pool = (struct pool *)pipelines;

    for (size_t i = 0; i < ROUTER_MAX_ADDRESSES; i++)
        pipeline_free(pool->by_address[i]);
    STAILQ_CONCAT(&pool->returned, &pool->waiting);
    for (struct pending *pending; (pending = pendings_take_first(&pool->returned));)
        complete(pool, pending, DELAYQ_E_CONNECTION);
    if (pool->timer)
        event_free(pool->timer);
    router_fini(&pool->router);
    endpoint_release(pool->endpoint);
    free(pool);
}

struct pool *pool_new(struct event_base *base, struct endpoint *endpoint)
{
    struct pool *pool = malloc(sizeof *pool);

    if (!pool)
        return NULL;
    *pool = (struct pool){.pipelines = {base, endpoint, on_done, .release = release},
                          .endpoint = endpoint_retain(endpoint),
                          .router = router_of(endpoint),
                          .timer = evtimer_new(base, on_timer, pool)};
    STAILQ_INIT(&pool->returned);
    STAILQ_INIT(&pool->waiting);
    if (pool->timer)
        return pool;
    pool_free(pool);
    return NULL;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pool->pipelines.closing = true;
    if (!pool->pipelines.busy)
        release(&pool->pipelines);
}

delayq_status pool_send(struct pool *pool, struct request request, delayq_callback *callback,
                        void *context, struct error *error)
{
    delayq_status flaw = request_check(&request, error);
    struct pending *pending = flaw ? NULL : malloc(sizeof *pending);

    if (!pending) {
        request_fini(&request);
        return flaw ? flaw : fail_for_memory(error);
    }
    endpoint_limit_resending(pool->endpoint, &request);
    *pending = (struct pending){
        .request = request, .callback = callback, .context = context, .give_up_ms = DELAYQ_FOREVER};
    STAILQ_INSERT_TAIL(&pool->waiting, pending, entry);
    pool->latest = pending;
    if (STAILQ_EMPTY(&pool->returned))
        send_on_after(pool, 0);
    return DELAYQ_OK;
}

struct pending *pool_latest(const struct pool *pool)
{
    return pool->latest;
}

void pool_cancel_callback(struct pending *pending)
{
    pending->callback = NULL;
}

const struct address *pool_address_for(const struct pool *pool, const struct request *request)
{
    return router_address(&pool->router, router_choose(&pool->router, request));
}

void pool_assign(struct pool *pool, const struct request *request, const struct address *address)
{
    router_assign(&pool->router, request, address);
}

bool pool_is_open_to(const struct pool *pool, const struct address *address)
{
    for (size_t i = 0; i < router_count(&pool->router); i++) {
        if (pipeline_is_open_to(pool->by_address[i], address))
            return true;
    }
    return false;
}
