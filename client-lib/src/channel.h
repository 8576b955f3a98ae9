/*
 * One connection to one node, plain or with TLS. hiredis connects and parses, and the bytes are
 * moved here, so that the caller knows what to wait for. Only channel_await_reply and connecting
 * may block. After an error, which says where and why, a channel can only be freed.
 */
#pragma once

#include "endpoint.h"

struct channel {
    const struct endpoint *endpoint;
    struct place place;
    redisContext *context;
    struct ssl_st *tls; /* NULL without TLS */
    struct evbuffer *output;
    bool write_needs_room;
    bool read_needs_room;    /* TLS may have to write in order to read */
    size_t greetings_left;   /* replies to come before anything else may be sent */
    atomic_bool is_accepted; /* all of those have come, and were good */
    int64_t failover_timeout_ms;
};

/* With its greeting queued. Unless `blocking`, it may still be connecting. NULL on failure. */
struct channel *channel_new(const struct endpoint *endpoint, const struct place *place,
                            bool blocking, struct error *error);
void channel_free(struct channel *channel);

/* The request must have no flaw. False if memory is short. */
bool channel_queue(struct channel *channel, struct request *request);

/* Each moves what it can. Write again after reading, which may have finished a TLS handshake. */
delayq_status channel_write(struct channel *channel, struct error *error);
delayq_status channel_read(struct channel *channel, struct error *error);

/* Whether to wait for room to write, besides waiting for input. */
static inline bool channel_needs_room(const struct channel *channel)
{
    return channel->write_needs_room || channel->read_needs_room;
}

/* `*reply` is NULL unless a whole one has been read. */
delayq_status channel_next_reply(struct channel *channel, redisReply **reply, struct error *error);

/* Writes and reads until there is a reply, or until nothing has moved for `patience_ms`. */
delayq_status channel_await_reply(struct channel *channel, int64_t patience_ms, redisReply **reply,
                                  struct error *error);

/* Frees the next reply to the greeting, and says whether the server accepts the connection. */
delayq_status channel_hear_greeting(struct channel *channel, redisReply *reply,
                                    struct error *error);

/* How long a reply to the request may take, or DELAYQ_FOREVER. */
int64_t channel_patience_ms(const struct channel *channel, const struct request *request);

/* Whether that node has accepted it and not closed it. It may be NULL, and any thread may ask. */
bool channel_is_open_to(const struct channel *channel, const struct place *place);
