/*
 * When the open batch should leave, for clients that each wait for a reply before they ask again.
 *
 * If it leaves as soon as it can, they fall into two groups that take turns, and each request waits
 * for two commits. That is best where serving them takes longer than a commit. Where the commit
 * takes longer, the batch waits a little for the clients that have just been answered, and they all
 * share one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is at the start. */
struct pacing {
    int64_t open;          /* clients that have asked something since the last batch left */
    int64_t sealed;        /* and those of that batch */
    int64_t active;        /* both together, when a commit last ended */
    int64_t sealed_us;     /* these two are uptimes */
    int64_t wait_until_us; /* 0 unless the batch waits for clients */
    int64_t busy_us;       /* the loop's total, when a commit last ended */
    double client_us;      /* what serving one takes, smoothed */
    double commit_us;      /* likewise */
    int64_t rest;          /* commits before it may wait again */
    int64_t next_rest;     /* doubles with each wait that is in vain */
};

static inline void pacing_note_client(struct pacing *pacing)
{
    pacing->open++;
}

void pacing_note_seal(struct pacing *pacing, int64_t now_us);

/* `busy_us` is how long the loop has been busy in all. */
void pacing_note_commit(struct pacing *pacing, int64_t now_us, int64_t busy_us);

/* At the end of a turn: the uptime until which the batch should stay open, or 0. */
int64_t pacing_wait_until_us(struct pacing *pacing, int64_t now_us);
