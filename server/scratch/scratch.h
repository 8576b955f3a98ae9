/*
 * The scratch file: where copies of payloads lie while they are out of memory. It is never synced
 * and does not outlive the process. No method waits for the disk, except `stop`.
 */
#pragma once

#include "base/transfer.h"

struct scratch {
    const struct scratch_methods *methods;
};

struct scratch_methods {
    /* Empties the list. Writes and discards are done in the order given, and reads in any. */
    void (*submit)(struct scratch *scratch, GQueue *transfers);

    /* Gives back those that have ended, writes in their order. */
    GQueue (*collect)(struct scratch *scratch);

    /* Has an edge, for reading, when there is something to collect. */
    int (*descriptor)(struct scratch *scratch);

    /* After this, `collect` has every transfer, and those that were not begun have failed. */
    void (*stop)(struct scratch *scratch);
};
