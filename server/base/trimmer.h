/*
 * Gives freed memory back to the system, in slices short enough for the loop.
 *
 * glibc gives back only the top of its heap, and malloc_trim does all the rest in one call, under
 * the allocator's lock. So a pass allocates every free block, the largest first, tells the kernel
 * to drop its pages, and at the end frees them all again. Under any other malloc it does nothing.
 */
#pragma once

#include "base/clock.h"

#include <stddef.h>

struct trimmer {
    uintptr_t heap_start;
    int64_t peak_bytes; /* in use, since the last pass began */
    int64_t next_at_us;
    size_t block_bytes;         /* what the pass asks for; 0 once it has all that it can get */
    struct trimmer_block *held; /* the latest first */
};

/* Also sets the allocator's options, for the whole process. Call it on the main thread. */
void trimmer_init(struct trimmer *trimmer);
void trimmer_fini(struct trimmer *trimmer);

/* For bytes that came into use and went again between two calls of trimmer_work. */
void trimmer_note_peak(struct trimmer *trimmer, int64_t used_bytes);

/*
 * Call in each turn, with a count of the bytes in use. A pass begins a second after that has
 * fallen by a quarter. Returns when to call again at the latest, or NEVER_US.
 */
int64_t trimmer_work(struct trimmer *trimmer, int64_t used_bytes, int64_t now_us);
