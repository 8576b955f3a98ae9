#include "channel.h"

#include "tls.h"

#include <errno.h>
#include <event2/buffer.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 16 * 1024, /* a whole TLS record, so that none is left where poll cannot see it */
    WRITE_BYTES = 256 * 1024,
    LEAST_PATIENCE_MS = 1000,
    TAKEOVER_MS = 250
};

static redisContext *open_socket(const struct place *place, bool blocking, struct timeval timeout)
{
    if (!blocking)
        return place->port ? redisConnectNonBlock(place->name, place->port)
                           : redisConnectUnixNonBlock(place->name);
    return place->port ? redisConnectWithTimeout(place->name, place->port, timeout)
                       : redisConnectUnixWithTimeout(place->name, timeout);
}

static bool queue_greeting(struct channel *channel)
{
    struct request requests[GREETING_REQUESTS];
    bool good = true;

    channel->greetings_left = endpoint_greet(channel->endpoint, requests);
    for (size_t i = 0; i < channel->greetings_left; i++) {
        good = good && !requests[i].flaw && channel_queue(channel, &requests[i]);
        request_fini(&requests[i]);
    }
    return good;
}

static bool prepare(struct channel *channel)
{
    struct ssl_ctx_st *tls = channel->endpoint->tls;
    int descriptor = channel->context->fd;

    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    if (channel->place.port && redisEnableKeepAlive(channel->context) != REDIS_OK)
        return false;
    channel->tls = tls ? tls_new(tls, channel->place.name, descriptor) : NULL;
    channel->output = evbuffer_new();
    return (!tls || channel->tls) && channel->output && queue_greeting(channel);
}

struct channel *channel_new(const struct endpoint *endpoint, const struct place *place,
                            bool blocking, struct error *error)
{
    struct channel *channel = malloc(sizeof *channel);
    redisContext *context =
        channel ? open_socket(place, blocking, timeval_of(endpoint->connect_timeout_ms)) : NULL;

    if (channel)
        *channel =
            (struct channel){endpoint, *place, context, .failover_timeout_ms = DELAYQ_FOREVER};
    if (context && !context->err && prepare(channel))
        return channel;
    place_fail(place, context && context->err ? context->errstr : "out of memory", error);
    channel_free(channel);
    return NULL;
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    tls_free(channel->tls);
    redisFree(channel->context);
    if (channel->output)
        evbuffer_free(channel->output);
    free(channel);
}

bool channel_queue(struct channel *channel, struct request *request)
{
    delayq_bytes bytes = request_set_out(request);

    return evbuffer_add(channel->output, bytes.data, bytes.size) == 0;
}

/* As tls_transfer, with or without TLS. */
static ssize_t transfer(struct channel *channel, bool writing, void *data, size_t size,
                        struct error *cause)
{
    bool *needs_room = writing ? &channel->write_needs_room : &channel->read_needs_room;
    int descriptor = channel->context->fd;

    if (channel->tls)
        return tls_transfer(channel->tls, writing, data, size, needs_room, cause);

    ssize_t done = writing ? send(descriptor, data, size, 0) : recv(descriptor, data, size, 0);
    bool must_wait = done < 0 && errno == EAGAIN;

    *needs_room = writing && must_wait;
    if (done > 0 || must_wait)
        return GREATEST(done, 0);
    fail_for_errno(cause, done < 0 ? errno : 0);
    return -1;
}

delayq_status channel_write(struct channel *channel, struct error *error)
{
    for (size_t size; (size = LEAST(evbuffer_get_length(channel->output), WRITE_BYTES)) > 0;) {
        void *data = evbuffer_pullup(channel->output, (ssize_t)size);

        if (!data)
            return place_fail(&channel->place, "out of memory", error);

        ssize_t done = transfer(channel, true, data, size, error);

        if (done <= 0)
            return done < 0 ? place_fail(&channel->place, error->text, error) : DELAYQ_OK;
        evbuffer_drain(channel->output, (size_t)done);
    }
    return DELAYQ_OK;
}

delayq_status channel_read(struct channel *channel, struct error *error)
{
    char data[READ_BYTES];
    ssize_t done = transfer(channel, false, data, sizeof data, error);

    if (done < 0)
        return place_fail(&channel->place, error->text, error);
    if (redisReaderFeed(channel->context->reader, data, (size_t)done) != REDIS_OK)
        return place_fail(&channel->place, channel->context->reader->errstr, error);
    return DELAYQ_OK;
}

delayq_status channel_next_reply(struct channel *channel, redisReply **reply, struct error *error)
{
    if (redisReaderGetReply(channel->context->reader, (void **)reply) != REDIS_OK)
        return place_fail(&channel->place, channel->context->reader->errstr, error);
    return DELAYQ_OK;
}

static delayq_status await_socket(const struct channel *channel, int64_t patience_ms,
                                  struct error *error)
{
    struct pollfd wanted = {.fd = channel->context->fd,
                            .events = channel_needs_room(channel) ? POLLIN | POLLOUT : POLLIN};
    int64_t deadline_ms = deadline_after(patience_ms);

    for (int64_t left_ms = patience_ms; left_ms > 0; left_ms = deadline_ms - clock_ms()) {
        if (poll(&wanted, 1, (int)LEAST(left_ms, INT32_MAX)) > 0)
            return DELAYQ_OK;
    }
    return place_fail(&channel->place, "no reply in time", error);
}

delayq_status channel_await_reply(struct channel *channel, int64_t patience_ms, redisReply **reply,
                                  struct error *error)
{
    delayq_status status = channel_next_reply(channel, reply, error);

    while (!status && !*reply) {
        status = channel_write(channel, error);
        status = status ? status : await_socket(channel, patience_ms, error);
        status = status ? status : channel_read(channel, error);
        status = status ? status : channel_next_reply(channel, reply, error);
    }
    return status;
}

/* Reads a setting such as "3s" or "1s500ms". A minute or more is as good as for ever. */
static int64_t milliseconds_in(const char *setting)
{
    int64_t total_ms = 0;

    for (char *unit; setting && *setting; setting = strchr(unit, 's') + 1) {
        int64_t count = strtoll(setting, &unit, 10);

        if (count < 1 || count > 999 || (unit[0] != 's' && strcmp(unit, "ms") != 0))
            return DELAYQ_FOREVER;
        total_ms += unit[0] == 's' ? count * 1000 : count;
    }
    return total_ms > 0 ? total_ms : DELAYQ_FOREVER;
}

delayq_status channel_hear_greeting(struct channel *channel, redisReply *reply, struct error *error)
{
    delayq_status status = DELAYQ_OK;

    if (--channel->greetings_left == 0 && channel->endpoint->follows_failover_timeout)
        channel->failover_timeout_ms = milliseconds_in(
            delayq_reply_text(delayq_reply_field(reply_public(reply), "failover-timeout")).data);
    else
        status = place_judge_greeting(&channel->place, reply, error);
    channel->is_accepted = !status && channel->greetings_left == 0;
    freeReplyObject(reply);
    return status;
}

/*
 * A leader that has been silent for its failover-timeout is being replaced. Until that is done, the
 * standbys would only redirect to it.
 */
int64_t channel_patience_ms(const struct channel *channel, const struct request *request)
{
    int64_t silence_ms = channel->endpoint->reply_timeout_ms;

    if (request->is_urgent && channel->failover_timeout_ms < silence_ms - TAKEOVER_MS)
        silence_ms = GREATEST(channel->failover_timeout_ms + TAKEOVER_MS, LEAST_PATIENCE_MS);
    return request->waits_ms == DELAYQ_FOREVER ? DELAYQ_FOREVER : request->waits_ms + silence_ms;
}

bool channel_is_open_to(const struct channel *channel, const struct place *place)
{
    return channel && channel->is_accepted && place_equal(&channel->place, place) &&
           poll(&(struct pollfd){.fd = channel->context->fd, .events = POLLRDHUP}, 1, 0) <= 0;
}
