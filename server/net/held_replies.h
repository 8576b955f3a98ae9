/*
 * Which of a connection's replies may leave. A reply is held until the batch that it depends on is
 * committed, and only two batches are ever uncommitted: the one in flight and the open one.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct hold_mark {
    uint64_t batch;
    size_t end; /* of the replies that wait for it */
};

struct held_replies {
    size_t released; /* bytes before this offset are free to go */
    struct hold_mark marks[2];
    size_t count;
};

/* The replies up to `end` that are not accounted for yet depend on `batch`. */
void held_replies_add(struct held_replies *held, uint64_t batch, size_t end, uint64_t committed);

/* The first `bytes`, all released, have been taken out of the buffer. */
void held_replies_shift(struct held_replies *held, size_t bytes);
