/*
 * Room for replies that clients have not read: how much there is, and who gets it next.
 *
 * A large reply is made only once its bytes are reserved. Those who find no room wait in order, and
 * while anyone is short of room, clients that have stopped reading are named for closing.
 */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "request/session.h"

#include <glib.h>

/* A client that takes less than SMALL_REPLY_BYTES in this time has stopped reading. */
#define STALL_US SECONDS(1)

/* All zeroes is an empty one, as it is for a claim. */
struct reply_room {
    size_t bytes;      /* of all claims */
    size_t most_bytes; /* that those have come to, since this was last cleared */
    size_t turn_bytes; /* reserved in this turn */
    GQueue waiting;    /* claims, the first to come first */
    GQueue stalled;    /* claims whose sockets are full, the longest without progress first */
    bool is_short;     /* someone has gone without since it was last full */
};

/* One client's part. Each link's data is NULL while it is in no list. */
struct room_claim {
    size_t used_bytes;
    size_t reserved_bytes;
    size_t wanted_bytes; /* while it waits */
    size_t taken_bytes;  /* since stalled_us */
    int64_t stalled_us;
    GList waiting_link;
    GList stalled_link;
};

bool reply_room_is_full(const struct reply_room *room);

static inline void reply_room_count(struct reply_room *room, struct room_claim *claim, size_t bytes)
{
    room->bytes += bytes - claim->used_bytes;
    room->most_bytes = MAX(room->most_bytes, room->bytes);
    claim->used_bytes = bytes;
}

/* Whether the claim's client may now be given a reply of any size. */
bool reply_room_is_ample(struct reply_room *room, const struct room_claim *claim);

/*
 * If it returns false the claim holds no reservation, and waits for reply_room_grant. SIZE_MAX asks
 * for a reply of unknown size, which must then be made at once.
 */
bool reply_room_reserve(struct reply_room *room, struct room_claim *claim, size_t bytes);

/* Gives up the claim's reservation, or its wait. */
void reply_room_release(struct reply_room *room, struct room_claim *claim);

void reply_room_leave(struct reply_room *room, struct room_claim *claim);

/* Something is left to send, and the client has taken so much since the last call. */
void reply_room_note_stall(struct reply_room *room, struct room_claim *claim, size_t taken_bytes,
                           int64_t now_us);

void reply_room_end_stall(struct reply_room *room, struct room_claim *claim);

/* When the first stalled claim's client is to be closed. NEVER_US if none is in the way. */
int64_t reply_room_closes_at_us(const struct reply_room *room);

void reply_room_begin_turn(struct reply_room *room);

/* Reserves what the first waiting claim wanted, and returns that claim; or NULL. */
struct room_claim *reply_room_grant(struct reply_room *room);
