/*
 * Lists that are too long to write in one turn. They are written in slices, apart from the
 * session's replies, and join those when they are whole. Inside EXEC each is one step.
 */
#pragma once

#include "base/codec.h"
#include "request/call.h"

enum {
    LONG_LIST_SLICE_ITEMS = 256,
    LONG_LIST_SLICE_BYTES = 1024 * 1024
};

struct long_list {
    struct buffer keys; /* the command's own notes of what is still to come */
    size_t keys_done;   /* bytes of those */
    uint64_t cursor;    /* of the page that it is */
    struct reply items;
    size_t count;
};

/* What a list holds is chosen in its first slice, and each item is looked up again in its own. */
struct list_kind {
    bool is_page;

    /* Reads one item's key. Writes nothing, and returns false, if it no longer belongs. */
    bool (*write)(struct call *call, struct decoder *keys, struct reply *items);
};

static inline bool long_list_has_begun(const struct call *call)
{
    return call->session->progress;
}

/* The call's list, which is empty in its first slice. */
struct long_list *long_list_of(struct call *call);

/* Writes the items of some more keys, and ends the list after the last. Always true. */
bool long_list_write_slice(struct call *call, const struct list_kind *kind);

/* Throws away what has been written, so that the next slice is a first one. */
void long_list_drop(struct call *call);

/* Adds the list to the call's reply. */
void long_list_end(struct call *call);

/* What comes before the list in a reply that has a cursor. */
void page_begin(struct reply *reply, uint64_t cursor);

/* If there is no room for such a reply yet, the call is unfinished and must hold no list. */
bool call_reserve_reply(struct call *call, size_t bytes);
