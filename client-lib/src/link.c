#include "link.h"

#include "line.h"

#include <event2/event.h>
#include <stdlib.h>

struct link {
    struct lines lines;
    struct endpoint *endpoint;
    struct router router;
    struct line *by_place[ROUTER_MAX_PLACES];

    /* While there are any of these, a new request waits behind them, to keep the order. */
    struct pendings returned; /* by a line */
    struct pendings waiting;
    struct pending *latest;
    struct event *timer; /* for sending them on */
    unsigned failures;
    bool troubled; /* not all of those returned were merely redirected */
};

static void complete(struct link *link, struct pending *pending, delayq_status status)
{
    struct error error = link->lines.error;

    if (pending->callback && !link->lines.closing)
        pending->callback(status, status < DELAYQ_OK ? NULL : reply_public(pending->request.reply),
                          status < DELAYQ_OK ? error.text : NULL, pending->context);
    request_fini(&pending->request);
    free(pending);
}

static void send_on_after(struct link *link, int64_t ms)
{
    struct timeval after = timeval_of(ms);

    if (!evtimer_pending(link->timer, NULL))
        event_add(link->timer, &after);
}

/* Takes back a request that has had no effect, or that is safe to send again. */
static void take_back(struct link *link, struct pending *pending, size_t place)
{
    struct request *request = &pending->request;
    bool moved = router_redirect(&link->router, request) && ++pending->hops <= MOST_HOPS;

    /* Or a connection that cannot be made would pass for the same redirect again. */
    freeReplyObject(request->reply);
    request->reply = NULL;
    if (!moved) {
        request->sent_on_to = pending->hops = 0;
        pending->give_up_ms = LEAST(pending->give_up_ms, deadline_after(link->endpoint->retry_ms));
        if (!link->troubled)
            router_avoid(&link->router, place);
        link->troubled = true;
    }
    if (!moved && ++pending->failures >= router_count(&link->router) &&
        clock_ms() >= pending->give_up_ms) {
        complete(link, pending, DELAYQ_E_CONNECTION);
    } else {
        STAILQ_INSERT_TAIL(&link->returned, pending, entry);
        pending->returned_by = place;
    }
    send_on_after(link, moved ? 0 : router_backoff_ms(&link->router, link->failures));
}

static void on_done(struct lines *lines, size_t place, struct pending *pending,
                    delayq_status status)
{
    struct link *link = (struct link *)lines;

    if (status == DELAYQ_E_CONNECTION && !lines->closing) {
        take_back(link, pending, place);
        return;
    }
    link->failures = status < DELAYQ_OK ? link->failures : 0;
    if (!STAILQ_EMPTY(&link->returned) && !lines->closing)
        send_on_after(link, 0);
    complete(link, pending, status);
}

static void dispatch(struct link *link, struct pending *pending)
{
    size_t place = router_choose(&link->router, &pending->request);
    struct line **line = &link->by_place[place];

    if (!*line)
        *line = line_new(&link->lines, place);
    if (*line)
        line_send(*line, router_place(&link->router, place), pending);
    else
        complete(link, pending, fail_for_memory(&link->lines.error));
}

/* Later requests for the same queue may be on their way back too, and must not be overtaken. */
static bool awaits_more_returns(const struct link *link)
{
    const struct pending *first = STAILQ_FIRST(&link->returned);

    return first && line_has_sent(link->by_place[first->returned_by]);
}

static void on_timer(evutil_socket_t none, short what, void *context)
{
    struct link *link = context;
    struct pendings all = STAILQ_HEAD_INITIALIZER(all);

    (void)none;
    (void)what;
    if (awaits_more_returns(link))
        return;
    link->failures += link->troubled;
    link->troubled = false;
    STAILQ_CONCAT(&all, &link->returned);
    STAILQ_CONCAT(&all, &link->waiting);
    link->lines.busy = true;
    for (struct pending *pending; (pending = pendings_take_first(&all));)
        dispatch(link, pending);
    lines_finish_event(&link->lines);
}

static void release(struct lines *lines)
{
    struct link *link = (struct link *)lines;

    for (size_t i = 0; i < ROUTER_MAX_PLACES; i++)
        line_free(link->by_place[i]);
    STAILQ_CONCAT(&link->returned, &link->waiting);
    for (struct pending *pending; (pending = pendings_take_first(&link->returned));)
        complete(link, pending, DELAYQ_E_CONNECTION);
    if (link->timer)
        event_free(link->timer);
    router_fini(&link->router);
    endpoint_release(link->endpoint);
    free(link);
}

struct link *link_new(struct event_base *base, struct endpoint *endpoint)
{
    struct link *link = malloc(sizeof *link);

    if (!link)
        return NULL;
    *link = (struct link){.lines = {base, endpoint, on_done, .release = release},
                          .endpoint = endpoint_retain(endpoint),
                          .router = router_of(endpoint),
                          .timer = evtimer_new(base, on_timer, link)};
    STAILQ_INIT(&link->returned);
    STAILQ_INIT(&link->waiting);
    if (link->timer)
        return link;
    link_free(link);
    return NULL;
}

void link_free(struct link *link)
{
    if (!link)
        return;
    link->lines.closing = true;
    if (!link->lines.busy)
        release(&link->lines);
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
    *pending = (struct pending){
        .request = request, .callback = callback, .context = context, .give_up_ms = DELAYQ_FOREVER};
    STAILQ_INSERT_TAIL(&link->waiting, pending, entry);
    link->latest = pending;
    if (STAILQ_EMPTY(&link->returned))
        send_on_after(link, 0);
    return DELAYQ_OK;
}

struct pending *link_latest(const struct link *link)
{
    return link->latest;
}

void link_cancel_callback(struct pending *pending)
{
    pending->callback = NULL;
}

const struct place *link_place_for(const struct link *link, const struct request *request)
{
    return router_place(&link->router, router_choose(&link->router, request));
}

void link_assign(struct link *link, const struct request *request, const struct place *place)
{
    router_assign(&link->router, request, place);
}

bool link_is_open_to(const struct link *link, const struct place *place)
{
    for (size_t i = 0; i < router_count(&link->router); i++) {
        if (line_is_open_to(link->by_place[i], place))
            return true;
    }
    return false;
}
