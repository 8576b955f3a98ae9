/* What connection.c and connection_input.c share. */
#pragma once

#include "base/links.h"
#include "net/connection.h"
#include "net/held_replies.h"

#include <event2/event_struct.h>

/*
 * Some clients write a whole pipeline before they read, so a lot may pile up for one of them. Once
 * the room for all is full, each gets only a little.
 */
#define UNSENT_MAX_BYTES (64 * MIB)

enum pause {
    PAUSE_NONE, /* all whole requests have run */
    PAUSE_SLICE,
    PAUSE_DEFERRED,
    PAUSE_BLOCKED,
    PAUSE_UNREAD,
    PAUSE_ROOM /* its next reply is large, and waits for room */
};

struct connection {
    struct session session;
    struct connections *all;
    struct tls *tls;
    struct parser *parser;
    struct buffer input; /* what is left over from reads */
    size_t consumed;     /* of that */
    enum pause pause;
    struct held_replies held;
    size_t sent;         /* of the reply buffer */
    size_t socket_bytes; /* that the peer had yet to take, when more was last left to send */
    struct room_claim claim;

    struct event reader;
    struct event writer;
    struct event stall_timer;
    bool reader_added;
    bool writer_added;
    bool stall_added;
    bool progressed; /* since the stall timer was set */

    bool ended;  /* the peer will send no more */
    bool broken; /* nothing more can be sent either */

    /* Each link's data is NULL while it is in no list. */
    GList runnable_link;
    GList deferred_link;
    GList unsettled_link;
    GList held_link;
    GList unfilled_link;
    GList limited_link;
};

static inline void connection_unsettle(struct connection *connection)
{
    link_join(&connection->all->unsettled, &connection->unsettled_link, connection);
}

static inline void connection_break_off(struct connection *connection)
{
    connection->broken = true;
    session_close(&connection->session);
}

static inline void connection_count_replies(struct connection *connection)
{
    reply_room_count(&connection->all->room, &connection->claim,
                     connection->session.reply.buffer.size);
}

static inline bool connection_waits_for_room(const struct connection *connection)
{
    return connection->claim.waiting_link.data;
}

/* Call when the reply that it may have had room for is made, or will not be. */
static inline void connection_release_room(struct connection *connection)
{
    connection_count_replies(connection);
    if (connection->claim.reserved_bytes > 0 || connection_waits_for_room(connection))
        reply_room_release(&connection->all->room, &connection->claim);
}

static inline bool connection_has_too_much_unsent(const struct connection *connection)
{
    size_t unsent = connection->session.reply.buffer.size - connection->sent;

    return unsent > SMALL_REPLY_BYTES &&
           (unsent > UNSENT_MAX_BYTES || reply_room_is_full(&connection->all->room));
}

static inline struct bytes connection_leftovers(const struct connection *connection)
{
    return bytes_after(buffer_bytes(&connection->input), connection->consumed);
}
