/*
 * Connections: bytes in from a socket, through a session, and out again once they may leave.
 *
 * Requests are read with one read(2) and parsed where they lie. Replies are written at the end of
 * the turn, with one write(2) for each connection. A connection is freed only there, too.
 */
#pragma once

#include "net/address.h"
#include "net/pacing.h"
#include "net/reply_room.h"
#include "net/tls.h"
#include "request/session.h"

#include <event2/event.h>

struct connections {
    struct event_base *base;
    struct service *service;
    GQueue runnable;    /* have requests to go on with */
    GQueue deferred;    /* have a request that is offered again in each turn */
    GQueue unsettled;   /* have changed in this turn */
    GQueue held;        /* have replies that wait for a commit */
    uint64_t committed; /* when those were last looked at */
    GQueue unfilled;    /* have replies that wait for a payload */
    GQueue limited;     /* have more unread than each may while the room is full */
    struct pacing pacing;
    struct reply_room room;
    bool has_room_timer; /* that ends the loop's sleep when a stalled client may be closed */
    char scratch[64 * KIB];
};

/* Takes over the descriptor and `tls`, which may be NULL. */
void connection_open(struct connections *all, int descriptor, const struct address *peer,
                     struct tls *tls);

/* Gives a slice to each connection that has requests waiting. */
void connections_resume(struct connections *all);

/* Sends what may be sent, and closes what is finished. */
void connections_settle(struct connections *all);

/* Call when reads of payloads have ended. */
void connections_note_reads(struct connections *all);

/* Reads no more from any. Each closes once its replies are out. */
void connections_stop(struct connections *all);

/* Closes all at once. Held replies never leave. */
void connections_abort(struct connections *all);
