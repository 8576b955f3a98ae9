#include "net/holds.h"

#include <glib.h>

void holds_add(struct holds *holds, uint64_t batch, size_t end, uint64_t committed)
{
    while (holds->count > 0 && holds->marks[0].batch <= committed) {
        holds->released = holds->marks[0].end;
        holds->marks[0] = holds->marks[1];
        holds->count--;
    }

    struct hold_mark *last = holds->count > 0 ? &holds->marks[holds->count - 1] : NULL;

    if (end == (last ? last->end : holds->released))
        return;
    if (last && last->batch >= batch) {
        last->end = end;
    } else if (batch <= committed) {
        holds->released = end;
    } else {
        g_assert(holds->count < G_N_ELEMENTS(holds->marks));
        holds->marks[holds->count++] = (struct hold_mark){batch, end};
    }
}

void holds_shift(struct holds *holds, size_t bytes)
{
    holds->released -= bytes;
    for (size_t i = 0; i < holds->count; i++)
        holds->marks[i].end -= bytes;
}
