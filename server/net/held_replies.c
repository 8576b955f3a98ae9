#include "net/held_replies.h"

#include <glib.h>

void held_replies_add(struct held_replies *held, uint64_t batch, size_t end, uint64_t committed)
{
    while (held->count > 0 && held->marks[0].batch <= committed) {
        held->released = held->marks[0].end;
        held->marks[0] = held->marks[1];
        held->count--;
    }

    struct hold_mark *last = held->count > 0 ? &held->marks[held->count - 1] : NULL;

    if (end == (last ? last->end : held->released))
        return;
    if (last && last->batch >= batch) {
        last->end = end;
    } else if (batch <= committed) {
        held->released = end;
    } else {
        g_assert(held->count < G_N_ELEMENTS(held->marks));
        held->marks[held->count++] = (struct hold_mark){batch, end};
    }
}

void held_replies_shift(struct held_replies *held, size_t bytes)
{
    held->released -= bytes;
    for (size_t i = 0; i < held->count; i++)
        held->marks[i].end -= bytes;
}
