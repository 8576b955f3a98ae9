#include "net/pacing.h"

#include <glib.h>

enum {
    SLOW_COMMIT_US = 500, /* below this, setting a timer costs much of what waiting saves */
    LONGEST_WAIT_US = 5000,
    LONGEST_REST = 256
};

static double smoothed(double old, double sample)
{
    return old == 0 ? sample : old + (MIN(sample, 4 * old) - old) / 8;
}

static bool is_commit_slower(const struct pacing *pacing)
{
    return pacing->commit_us > SLOW_COMMIT_US &&
           pacing->commit_us > 1.5 * pacing->client_us * (double)pacing->active;
}

void pacing_note_seal(struct pacing *pacing, int64_t now_us)
{
    pacing->sealed = pacing->open;
    pacing->open = 0;
    pacing->sealed_us = now_us;
    pacing->wait_until_us = 0;
}

/* A wait costs those in the open batch its length, and saves each that joins them a commit less
 * that. */
void pacing_note_commit(struct pacing *pacing, int64_t now_us, int64_t busy_us)
{
    pacing->active = pacing->sealed + pacing->open;
    pacing->commit_us = smoothed(pacing->commit_us, (double)(now_us - pacing->sealed_us));
    if (pacing->open + pacing->sealed > 0)
        pacing->client_us =
            smoothed(pacing->client_us, (double)(busy_us - pacing->busy_us) /
                                            (double)MAX(pacing->sealed, pacing->open));
    pacing->busy_us = busy_us;
    if (pacing->sealed == 0 || pacing->active < 2 || !is_commit_slower(pacing))
        return;
    if (pacing->rest > 0) {
        pacing->rest--;
        return;
    }

    double share = MIN((double)pacing->sealed / (double)pacing->active, 0.75);

    pacing->wait_until_us = now_us + (int64_t)MIN(share * pacing->commit_us, LONGEST_WAIT_US);
}

int64_t pacing_wait_until_us(struct pacing *pacing, int64_t now_us)
{
    int64_t missing = pacing->active - pacing->open;

    if (pacing->wait_until_us == 0 || (missing > 0 && now_us < pacing->wait_until_us))
        return pacing->wait_until_us;
    pacing->next_rest =
        2 * missing > pacing->sealed ? CLAMP(2 * pacing->next_rest, 1, LONGEST_REST) : 0;
    pacing->rest = pacing->next_rest;
    pacing->wait_until_us = 0;
    return 0;
}
