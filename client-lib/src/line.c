#include "line.h"

#include "channel.h"

#include <event2/event.h>
#include <stdlib.h>

struct line {
    struct lines *lines;
    size_t place_number;
    struct place place;
    struct channel *channel; /* NULL between connections */
    struct pendings unsent;
    struct pendings sent;
    struct event *reader;
    struct event *writer;
    struct event *timer; /* for a reply, or between connections for making one */
};

struct pending *pendings_take_first(struct pendings *list)
{
    struct pending *pending = STAILQ_FIRST(list);

    if (pending)
        STAILQ_REMOVE_HEAD(list, entry);
    return pending;
}

void lines_finish_event(struct lines *lines)
{
    lines->busy = false;
    if (lines->closing)
        lines->release(lines);
}

static void set_timer(struct line *line, int64_t after_ms)
{
    struct timeval after = timeval_of(after_ms);

    if (after_ms == DELAYQ_FOREVER)
        event_del(line->timer);
    else
        event_add(line->timer, &after);
}

/* The shared error says why. `status` is DELAYQ_E_CONNECTION if trying again could help. */
static void lose_connection(struct line *line, delayq_status status)
{
    struct lines *lines = line->lines;

    if (line->channel) {
        event_del(line->reader);
        event_del(line->writer);
        event_del(line->timer);
        channel_free(line->channel);
        line->channel = NULL;
    }
    for (struct pending *pending; (pending = pendings_take_first(&line->sent));)
        lines->done(lines, line->place_number, pending,
                    pending->request.resendable ? status : DELAYQ_E_UNKNOWN);
    for (struct pending *pending; (pending = pendings_take_first(&line->unsent));)
        lines->done(lines, line->place_number, pending, status);
}

static void break_off(struct line *line, const char *cause)
{
    lose_connection(line, place_fail(&line->place, cause, &line->lines->error));
}

static void await_reply(struct line *line)
{
    const struct pending *first = STAILQ_FIRST(&line->sent);

    set_timer(line, first ? channel_patience_ms(line->channel, &first->request) : DELAYQ_FOREVER);
}

static void write_requests(struct line *line)
{
    struct channel *channel = line->channel;
    bool was_idle = STAILQ_EMPTY(&line->sent);
    delayq_status status = DELAYQ_OK;

    for (struct pending *pending; !status && channel->greetings_left == 0 &&
                                  (pending = pendings_take_first(&line->unsent));) {
        STAILQ_INSERT_TAIL(&line->sent, pending, entry);
        if (!channel_queue(channel, &pending->request))
            status = place_fail(&line->place, "out of memory", &line->lines->error);
    }
    if (was_idle && channel->greetings_left == 0)
        await_reply(line);
    status = status ? status : channel_write(channel, &line->lines->error);
    if (status)
        lose_connection(line, status);
    else if (channel_needs_room(channel))
        event_add(line->writer, NULL);
}

static void take_reply(struct line *line, redisReply *reply)
{
    struct lines *lines = line->lines;

    if (line->channel->greetings_left > 0) {
        delayq_status status = channel_hear_greeting(line->channel, reply, &lines->error);

        if (status)
            lose_connection(line, status);
        return;
    }

    struct pending *pending = pendings_take_first(&line->sent);

    if (!pending) {
        freeReplyObject(reply);
        break_off(line, "a reply came unasked");
        return;
    }
    await_reply(line);
    request_answer(&pending->request, reply, &lines->error);
    lines->done(lines, line->place_number, pending, pending->request.status);
}

static void read_replies(struct line *line)
{
    struct error *error = &line->lines->error;
    delayq_status status = channel_read(line->channel, error);

    /* A long reply that is still arriving is no silence. */
    if (!status && line->channel->greetings_left == 0)
        await_reply(line);
    for (redisReply *reply; !status && line->channel && !line->lines->closing &&
                            !(status = channel_next_reply(line->channel, &reply, error)) && reply;)
        take_reply(line, reply);
    if (status)
        lose_connection(line, status);
}

static void use_socket(struct line *line, bool is_readable)
{
    if (is_readable || line->channel->read_needs_room)
        read_replies(line);
    if (line->channel && !line->lines->closing)
        write_requests(line);
}

static void on_event(evutil_socket_t descriptor, short what, void *context);

static void dial(struct line *line)
{
    struct lines *lines = line->lines;

    line->channel = channel_new(lines->endpoint, &line->place, false, &lines->error);
    if (!line->channel) {
        lose_connection(line, DELAYQ_E_CONNECTION);
        return;
    }
    event_assign(line->reader, lines->base, line->channel->context->fd, EV_READ | EV_PERSIST,
                 on_event, line);
    event_assign(line->writer, lines->base, line->channel->context->fd, EV_WRITE, on_event, line);
    event_add(line->reader, NULL);
    event_add(line->writer, NULL);
    set_timer(line, lines->endpoint->connect_timeout_ms);
}

static void on_event(evutil_socket_t descriptor, short what, void *context)
{
    struct line *line = context;
    struct pipe_guard guard;

    (void)descriptor;
    line->lines->busy = true;
    pipe_guard_enter(&guard);
    if (what & (EV_READ | EV_WRITE))
        use_socket(line, what & EV_READ);
    else if (line->channel)
        break_off(line, "no reply in time");
    else if (!STAILQ_EMPTY(&line->unsent))
        dial(line);
    pipe_guard_leave(&guard, !line->channel);
    lines_finish_event(line->lines);
}

struct line *line_new(struct lines *lines, size_t place_number)
{
    struct line *line = malloc(sizeof *line);

    if (!line)
        return NULL;
    *line = (struct line){.lines = lines,
                          .place_number = place_number,
                          .reader = evtimer_new(lines->base, on_event, line),
                          .writer = evtimer_new(lines->base, on_event, line),
                          .timer = evtimer_new(lines->base, on_event, line)};
    STAILQ_INIT(&line->unsent);
    STAILQ_INIT(&line->sent);
    if (line->reader && line->writer && line->timer)
        return line;
    line_free(line);
    return NULL;
}

void line_free(struct line *line)
{
    if (!line)
        return;
    lose_connection(line, DELAYQ_E_CONNECTION);
    if (line->reader)
        event_free(line->reader);
    if (line->writer)
        event_free(line->writer);
    if (line->timer)
        event_free(line->timer);
    free(line);
}

void line_send(struct line *line, const struct place *place, struct pending *pending)
{
    if (line->channel && !place_equal(&line->place, place))
        break_off(line, "it has made way for another node");
    line->place = *place;
    STAILQ_INSERT_TAIL(&line->unsent, pending, entry);
    if (line->channel)
        event_add(line->writer, NULL);
    else
        set_timer(line, 0);
}

bool line_has_sent(const struct line *line)
{
    return !STAILQ_EMPTY(&line->sent);
}

bool line_is_open_to(const struct line *line, const struct place *place)
{
    return line && channel_is_open_to(line->channel, place);
}
