#include "link.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>

struct pending {
    STAILQ_ENTRY(pending) entry;
    struct request request;
    delayq_callback *callback;
    void *context;
};

STAILQ_HEAD(pendings, pending);

struct link {
    struct event_base *base;
    struct endpoint *endpoint;
    redisContext *context; /* NULL between connections */
    size_t greetings_left; /* replies to come before anything else may be sent */
    struct pendings unsent;
    struct pendings sent;
    struct event *reader;
    struct event *writer;
    struct event *timer; /* for a reply, or between connections for the next try */
    unsigned failures;
    int64_t give_up_ms;
    struct error error;
    bool busy; /* one of its events is being handled */
    bool freed;
};

static void pending_free(struct pending *pending)
{
    request_fini(&pending->request);
    free(pending);
}

static struct pending *take_first(struct pendings *list)
{
    struct pending *pending = STAILQ_FIRST(list);

    if (pending)
        STAILQ_REMOVE_HEAD(list, entry);
    return pending;
}

static void complete(struct link *link, struct pending *pending, delayq_status status)
{
    struct error error = link->error;

    if (pending->callback && !link->freed)
        pending->callback(status, status < DELAYQ_OK ? NULL : reply_public(pending->request.reply),
                          status < DELAYQ_OK ? error.text : NULL, pending->context);
    pending_free(pending);
}

/* Callbacks may add requests, and those are not among the ones completed. */
static void complete_all(struct link *link, struct pendings *list, delayq_status status)
{
    struct pendings taken = STAILQ_HEAD_INITIALIZER(taken);

    STAILQ_CONCAT(&taken, list);
    for (struct pending *pending; (pending = take_first(&taken));)
        complete(link, pending, status);
}

static void set_timer(struct link *link, int64_t after_ms)
{
    struct timeval after = timeval_of(after_ms);

    if (after_ms == DELAYQ_FOREVER)
        event_del(link->timer);
    else
        event_add(link->timer, &after);
}

static void hang_up(struct link *link)
{
    if (!link->context)
        return;
    event_del(link->reader);
    event_del(link->writer);
    redisFree(link->context);
    link->context = NULL;
}

/* The link's error says why. `status` is DELAYQ_E_CONNECTION if trying again could help. */
static void lose_connection(struct link *link, delayq_status status)
{
    struct pendings again = STAILQ_HEAD_INITIALIZER(again);
    struct pendings unknown = STAILQ_HEAD_INITIALIZER(unknown);

    hang_up(link);
    for (struct pending *pending; (pending = take_first(&link->sent));) {
        struct pendings *list = pending->request.resendable ? &again : &unknown;

        STAILQ_INSERT_TAIL(list, pending, entry);
    }
    STAILQ_CONCAT(&again, &link->unsent);
    STAILQ_CONCAT(&link->unsent, &again);
    link->give_up_ms =
        link->failures == 0 ? deadline_after(link->endpoint->retry_ms) : link->give_up_ms;
    set_timer(link, STAILQ_EMPTY(&link->unsent) ? DELAYQ_FOREVER : backoff_ms(link->failures));
    link->failures = STAILQ_EMPTY(&link->unsent) ? 0 : link->failures + 1;
    complete_all(link, &unknown, DELAYQ_E_UNKNOWN);
    if (status != DELAYQ_E_CONNECTION || clock_ms() >= link->give_up_ms) {
        link->failures = 0;
        complete_all(link, &link->unsent, status);
    }
}

static void break_off(struct link *link, const char *cause)
{
    lose_connection(link, endpoint_fail(link->endpoint, cause, &link->error));
}

static void await_reply(struct link *link)
{
    const struct pending *first = STAILQ_FIRST(&link->sent);

    set_timer(link, first ? endpoint_patience_ms(link->endpoint, &first->request) : DELAYQ_FOREVER);
}

static void write_requests(struct link *link)
{
    bool was_idle = STAILQ_EMPTY(&link->sent);
    int done;

    for (struct pending *pending;
         link->greetings_left == 0 && (pending = take_first(&link->unsent));) {
        STAILQ_INSERT_TAIL(&link->sent, pending, entry);
        request_append_to(&pending->request, link->context);
    }
    if (was_idle && link->greetings_left == 0)
        await_reply(link);
    if (redisBufferWrite(link->context, &done) != REDIS_OK)
        break_off(link, link->context->errstr);
    else if (!done)
        event_add(link->writer, NULL);
}

static void take_reply(struct link *link, redisReply *reply)
{
    if (link->greetings_left > 0) {
        delayq_status status = endpoint_judge_greeting(link->endpoint, reply, &link->error);

        freeReplyObject(reply);
        if (status)
            lose_connection(link, status);
        else if (--link->greetings_left == 0)
            event_add(link->writer, NULL);
        return;
    }

    struct pending *pending = take_first(&link->sent);

    if (!pending) {
        freeReplyObject(reply);
        break_off(link, "a reply came unasked");
        return;
    }
    link->failures = 0;
    await_reply(link);
    request_answer(&pending->request, reply, &link->error);
    complete(link, pending, pending->request.status);
}

static void read_replies(struct link *link)
{
    void *reply = NULL;

    redisBufferRead(link->context);
    while (link->context && !link->freed && !link->context->err &&
           redisGetReplyFromReader(link->context, &reply) == REDIS_OK && reply)
        take_reply(link, reply);
    if (link->context && link->context->err)
        break_off(link, link->context->errstr);
}

static void on_event(evutil_socket_t descriptor, short what, void *context);

static void dial(struct link *link)
{
    struct request greeting[GREETING_REQUESTS];

    link->context = endpoint_dial(link->endpoint, false, &link->error);
    if (!link->context) {
        lose_connection(link, DELAYQ_E_CONNECTION);
        return;
    }
    link->greetings_left = endpoint_greet(link->endpoint, greeting);
    for (size_t i = 0; i < link->greetings_left; i++) {
        if (!greeting[i].flaw)
            request_append_to(&greeting[i], link->context);
        request_fini(&greeting[i]);
    }
    event_assign(link->reader, link->base, link->context->fd, EV_READ | EV_PERSIST, on_event, link);
    event_assign(link->writer, link->base, link->context->fd, EV_WRITE, on_event, link);
    event_add(link->reader, NULL);
    event_add(link->writer, NULL);
    set_timer(link, link->endpoint->connect_timeout_ms);
}

static void on_event(evutil_socket_t descriptor, short what, void *context)
{
    struct link *link = context;
    struct pipe_guard guard;

    (void)descriptor;
    link->busy = true;
    pipe_guard_enter(&guard);
    if (what & EV_READ)
        read_replies(link);
    else if (what & EV_WRITE)
        write_requests(link);
    else if (link->context)
        break_off(link, "no reply in time");
    else if (!STAILQ_EMPTY(&link->unsent))
        dial(link);
    pipe_guard_leave(&guard, !link->context);
    link->busy = false;
    if (link->freed)
        link_free(link);
}

struct link *link_new(struct event_base *base, struct endpoint *endpoint)
{
    struct link *link = malloc(sizeof *link);

    if (!link)
        return NULL;
    *link = (struct link){.base = base,
                          .endpoint = endpoint_retain(endpoint),
                          .reader = evtimer_new(base, on_event, link),
                          .writer = evtimer_new(base, on_event, link),
                          .timer = evtimer_new(base, on_event, link)};
    STAILQ_INIT(&link->unsent);
    STAILQ_INIT(&link->sent);
    if (link->reader && link->writer && link->timer)
        return link;
    link_free(link);
    return NULL;
}

void link_free(struct link *link)
{
    if (!link)
        return;
    link->freed = true;
    if (link->busy)
        return;
    hang_up(link);
    complete_all(link, &link->sent, DELAYQ_E_UNKNOWN);
    complete_all(link, &link->unsent, DELAYQ_E_CONNECTION);
    if (link->reader)
        event_free(link->reader);
    if (link->writer)
        event_free(link->writer);
    if (link->timer)
        event_free(link->timer);
    endpoint_release(link->endpoint);
    free(link);
}

delayq_status link_send(struct link *link, struct request request, delayq_callback *callback,
                        void *context, struct error *error)
{
    delayq_status flaw = request_check(&request, error);
    struct pending *pending = flaw ? NULL : malloc(sizeof *pending);

    if (!pending) {
        request_fini(&request);
        return flaw ? flaw : fail_for_memory(error);
    }
    endpoint_limit_resending(link->endpoint, &request);
    *pending = (struct pending){.request = request, .callback = callback, .context = context};
    STAILQ_INSERT_TAIL(&link->unsent, pending, entry);
    if (link->context)
        event_add(link->writer, NULL);
    else if (!evtimer_pending(link->timer, NULL))
        set_timer(link, 0);
    return DELAYQ_OK;
}
