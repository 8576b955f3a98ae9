/* Two nodes of delayq, with their log in the database that $BENCH_POSTGRES names. */
#pragma once

#include "support/server.h"

struct pair {
    struct server *leader;
    struct server *standby;
};

/* With an empty log. */
struct pair pair_start(void);
void pair_stop(struct pair pair);

/* From sending the leader this signal until the other has confirmed a job. They change places. */
double pair_takeover_s(struct pair *pair, int signal);

/* Adds a million jobs to the million that it has, and purges them. Gives the standby's longest
 * turn. */
double pair_purge_turn_ms(const struct pair *pair);
