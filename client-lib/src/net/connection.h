/*
 * One connection to one node, plain or with TLS. hiredis connects and parses, and the bytes are
 * moved here, so that the caller knows what to wait for. Only connection_await_reply and connecting
 * may block. After an error, which says where and why, a connection can only be freed.
 */
#pragma once

#include "base/error.h"
#include "net/endpoint.h"

struct connection {
    const struct endpoint *endpoint;
    struct address address;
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
delayq_status connection_new(const struct endpoint *endpoint, const struct address *address,
                             bool blocking, struct connection **made, struct error *error);
void connection_free(struct connection *connection);

/* The request must have no flaw. False if memory is short. */
bool connection_queue(struct connection *connection, struct request *request);

/* Each moves what it can. Write again after reading, which may have finished a TLS handshake. */
delayq_status connection_write(struct connection *connection, struct error *error);
delayq_status connection_read(struct connection *connection, struct error *error);

/* Whether to wait for room to write, besides waiting for input. */
static inline bool connection_needs_room(const struct connection *connection)
{
    return connection->write_needs_room || connection->read_needs_room;
}

/* `*reply` is NULL unless a whole one has been read. */
delayq_status connection_next_reply(struct connection *connection, redisReply **reply,
                                    struct error *error);

/* Writes and reads until there is a reply, or until nothing has moved for `idle_timeout_ms`. */
delayq_status connection_await_reply(struct connection *connection, int64_t idle_timeout_ms,
                                     redisReply **reply, struct error *error);

/* Frees the next reply to the greeting, and says whether the server accepts the connection. */
delayq_status connection_check_greeting(struct connection *connection, redisReply *reply,
                                        struct error *error);

/* How long a reply to the request may take, or DELAYQ_FOREVER. */
int64_t connection_reply_timeout_ms(const struct connection *connection,
                                    const struct request *request);

/* Whether that node has accepted it and not closed it. It may be NULL, and any thread may ask. */
bool connection_is_open_to(const struct connection *connection, const struct address *address);
