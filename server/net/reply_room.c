#include "net/reply_room.h"

#include "base/links.h"

#define ROOM_BYTES (256 * MIB)

/* Copying takes time, so many large replies are spread over turns. */
#define TURN_BYTES (4 * MIB)

static void set_reserved(struct reply_room *room, struct room_claim *claim, size_t bytes)
{
    room->bytes += bytes - claim->reserved_bytes;
    room->turn_bytes += bytes - MIN(bytes, claim->reserved_bytes);
    claim->reserved_bytes = bytes;
}

bool reply_room_is_full(const struct reply_room *room)
{
    return room->bytes > ROOM_BYTES;
}

bool reply_room_is_ample(struct reply_room *room, const struct room_claim *claim)
{
    bool is_ample = room->bytes - claim->reserved_bytes <= ROOM_BYTES;

    room->is_short |= !is_ample;
    return is_ample;
}

bool reply_room_reserve(struct reply_room *room, struct room_claim *claim, size_t bytes)
{
    bool is_next = claim->reserved_bytes > 0 || bytes == SIZE_MAX ||
                   (!room->waiting.head && room->turn_bytes < TURN_BYTES);

    if (bytes <= MAX(SMALL_REPLY_BYTES, claim->reserved_bytes))
        return true;
    if (is_next && reply_room_is_ample(room, claim)) {
        if (bytes != SIZE_MAX)
            set_reserved(room, claim, bytes);
        return true;
    }
    set_reserved(room, claim, 0);
    claim->wanted_bytes = bytes == SIZE_MAX ? TURN_BYTES : bytes;
    link_join(&room->waiting, &claim->waiting_link, claim);
    return false;
}

void reply_room_release(struct reply_room *room, struct room_claim *claim)
{
    set_reserved(room, claim, 0);
    link_leave(&room->waiting, &claim->waiting_link);
}

void reply_room_leave(struct reply_room *room, struct room_claim *claim)
{
    reply_room_release(room, claim);
    reply_room_count(room, claim, 0);
    reply_room_end_stall(room, claim);
}

void reply_room_note_stall(struct reply_room *room, struct room_claim *claim, size_t taken_bytes,
                           int64_t now_us)
{
    claim->taken_bytes += taken_bytes;
    if (claim->stalled_link.data && claim->taken_bytes < SMALL_REPLY_BYTES)
        return;
    reply_room_end_stall(room, claim);
    claim->taken_bytes = 0;
    claim->stalled_us = now_us;
    link_join(&room->stalled, &claim->stalled_link, claim);
}

void reply_room_end_stall(struct reply_room *room, struct room_claim *claim)
{
    link_leave(&room->stalled, &claim->stalled_link);
}

int64_t reply_room_closes_at_us(const struct reply_room *room)
{
    if (!reply_room_is_full(room) || !room->stalled.head || !(room->is_short || room->waiting.head))
        return NEVER_US;
    return ((const struct room_claim *)room->stalled.head->data)->stalled_us + STALL_US;
}

void reply_room_begin_turn(struct reply_room *room)
{
    room->turn_bytes = 0;
    room->is_short &= reply_room_is_full(room);
}

struct room_claim *reply_room_grant(struct reply_room *room)
{
    if (!room->waiting.head || reply_room_is_full(room) || room->turn_bytes >= TURN_BYTES)
        return NULL;

    struct room_claim *claim = room->waiting.head->data;

    link_leave(&room->waiting, &claim->waiting_link);
    set_reserved(room, claim, claim->wanted_bytes);
    return claim;
}
