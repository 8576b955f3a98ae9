#include "async/pipeline.h"

#include "base/clock.h"
#include "base/sigpipe.h"
#include "net/connection.h"

#include <event2/event.h>
#include <stdlib.h>

struct pipeline {
    struct pipelines *pipelines;
    size_t address_number;
    struct address address;
    struct connection *connection; /* NULL between connections */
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

void pipelines_finish_event(struct pipelines *pipelines)
{
    pipelines->busy = false;
    if (pipelines->closing)
        pipelines->release(pipelines);
}

static void set_timer(struct pipeline *pipeline, int64_t after_ms)
{
    struct timeval after = timeval_of(after_ms);

    if (after_ms == DELAYQ_FOREVER)
        event_del(pipeline->timer);
    else
        event_add(pipeline->timer, &after);
}

/* The shared error says why. `status` is DELAYQ_E_CONNECTION if trying again could help. */
static void lose_connection(struct pipeline *pipeline, delayq_status status)
{
    struct pipelines *pipelines = pipeline->pipelines;

    if (pipeline->connection) {
        event_del(pipeline->reader);
        event_del(pipeline->writer);
        event_del(pipeline->timer);
        connection_free(pipeline->connection);
        pipeline->connection = NULL;
    }
    for (struct pending *pending; (pending = pendings_take_first(&pipeline->sent));)
        pipelines->done(pipelines, pipeline->address_number, pending,
                        pending->request.resendable ? status : DELAYQ_E_UNKNOWN);
    for (struct pending *pending; (pending = pendings_take_first(&pipeline->unsent));)
        pipelines->done(pipelines, pipeline->address_number, pending, status);
}

static void fail_connection(struct pipeline *pipeline, const char *cause)
{
    lose_connection(pipeline, address_fail(&pipeline->address, cause, &pipeline->pipelines->error));
}

static void await_reply(struct pipeline *pipeline)
{
    const struct pending *first = STAILQ_FIRST(&pipeline->sent);

    set_timer(pipeline, first ? connection_reply_timeout_ms(pipeline->connection, &first->request)
                              : DELAYQ_FOREVER);
}

static void write_requests(struct pipeline *pipeline)
{
    struct connection *connection = pipeline->connection;
    bool was_idle = STAILQ_EMPTY(&pipeline->sent);
    delayq_status status = DELAYQ_OK;

    for (struct pending *pending; !status && connection->greetings_left == 0 &&
                                  (pending = pendings_take_first(&pipeline->unsent));) {
        STAILQ_INSERT_TAIL(&pipeline->sent, pending, entry);
        if (!connection_queue(connection, &pending->request))
            status = address_fail(&pipeline->address, "out of memory", &pipeline->pipelines->error);
    }
    if (was_idle && connection->greetings_left == 0)
        await_reply(pipeline);
    status = status ? status : connection_write(connection, &pipeline->pipelines->error);
    if (status)
        lose_connection(pipeline, status);
    else if (connection_needs_room(connection))
        event_add(pipeline->writer, NULL);
}

static void take_reply(struct pipeline *pipeline, redisReply *reply)
{
    struct pipelines *pipelines = pipeline->pipelines;

    if (pipeline->connection->greetings_left > 0) {
        delayq_status status =
            connection_check_greeting(pipeline->connection, reply, &pipelines->error);

        if (status)
            lose_connection(pipeline, status);
        return;
    }

    struct pending *pending = pendings_take_first(&pipeline->sent);

    if (!pending) {
        freeReplyObject(reply);
        fail_connection(pipeline, "a reply came unasked");
        return;
    }
    await_reply(pipeline);
    request_answer(&pending->request, reply, &pipelines->error);
    pipelines->done(pipelines, pipeline->address_number, pending, pending->request.status);
}

static void read_replies(struct pipeline *pipeline)
{
    struct error *error = &pipeline->pipelines->error;
    delayq_status status = connection_read(pipeline->connection, error);

    /* A long reply that is still arriving is no silence. */
    if (!status && pipeline->connection->greetings_left == 0)
        await_reply(pipeline);
    for (redisReply *reply;
         !status && pipeline->connection && !pipeline->pipelines->closing &&
         !(status = connection_next_reply(pipeline->connection, &reply, error)) && reply;)
        take_reply(pipeline, reply);
    if (status)
        lose_connection(pipeline, status);
}

static void use_socket(struct pipeline *pipeline, bool is_readable)
{
    if (is_readable || pipeline->connection->read_needs_room)
        read_replies(pipeline);
    if (pipeline->connection && !pipeline->pipelines->closing)
        write_requests(pipeline);
}

static void on_event(evutil_socket_t descriptor, short what, void *context);

static void start_connecting(struct pipeline *pipeline)
{
    struct pipelines *pipelines = pipeline->pipelines;
    delayq_status status = connection_new(pipelines->endpoint, &pipeline->address, false,
                                          &pipeline->connection, &pipelines->error);

    if (!pipeline->connection) {
        lose_connection(pipeline, status);
        return;
    }
    event_assign(pipeline->reader, pipelines->base, pipeline->connection->context->fd,
                 EV_READ | EV_PERSIST, on_event, pipeline);
    event_assign(pipeline->writer, pipelines->base, pipeline->connection->context->fd, EV_WRITE,
                 on_event, pipeline);
    event_add(pipeline->reader, NULL);
    event_add(pipeline->writer, NULL);
    set_timer(pipeline, pipelines->endpoint->connect_timeout_ms);
}

static void on_event(evutil_socket_t descriptor, short what, void *context)
{
    struct pipeline *pipeline = context;
    struct sigpipe_guard guard;

    (void)descriptor;
    pipeline->pipelines->busy = true;
    sigpipe_guard_enter(&guard);
    if (what & (EV_READ | EV_WRITE))
        use_socket(pipeline, what & EV_READ);
    else if (pipeline->connection)
        fail_connection(pipeline, "no reply in time");
    else if (!STAILQ_EMPTY(&pipeline->unsent))
        start_connecting(pipeline);
    sigpipe_guard_leave(&guard, !pipeline->connection);
    pipelines_finish_event(pipeline->pipelines);
}

struct pipeline *pipeline_new(struct pipelines *pipelines, size_t address_number)
{
    struct pipeline *pipeline = malloc(sizeof *pipeline);

    if (!pipeline)
        return NULL;
    *pipeline = (struct pipeline){.pipelines = pipelines,
                                  .address_number = address_number,
                                  .reader = evtimer_new(pipelines->base, on_event, pipeline),
                                  .writer = evtimer_new(pipelines->base, on_event, pipeline),
                                  .timer = evtimer_new(pipelines->base, on_event, pipeline)};
    STAILQ_INIT(&pipeline->unsent);
    STAILQ_INIT(&pipeline->sent);
    if (pipeline->reader && pipeline->writer && pipeline->timer)
        return pipeline;
    pipeline_free(pipeline);
    return NULL;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    lose_connection(pipeline, DELAYQ_E_CONNECTION);
    if (pipeline->reader)
        event_free(pipeline->reader);
    if (pipeline->writer)
        event_free(pipeline->writer);
    if (pipeline->timer)
        event_free(pipeline->timer);
    free(pipeline);
}

void pipeline_send(struct pipeline *pipeline, const struct address *address,
                   struct pending *pending)
{
    if (pipeline->connection && !address_equal(&pipeline->address, address))
        fail_connection(pipeline, "it has made way for another node");
    pipeline->address = *address;
    STAILQ_INSERT_TAIL(&pipeline->unsent, pending, entry);
    if (pipeline->connection)
        event_add(pipeline->writer, NULL);
    else
        set_timer(pipeline, 0);
}

bool pipeline_has_sent(const struct pipeline *pipeline)
{
    return !STAILQ_EMPTY(&pipeline->sent);
}

bool pipeline_is_open_to(const struct pipeline *pipeline, const struct address *address)
{
    return pipeline && connection_is_open_to(pipeline->connection, address);
}
