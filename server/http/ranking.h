/* The first few of many names: by kind, then by the greatest amount, then by name. */
#pragma once

#include "base/bytes.h"

#include <glib.h>

struct rank {
    unsigned kind; /* the least comes first */
    int64_t amount;
    struct bytes name;
};

struct ranking {
    GSequence *ranks;
    size_t most;
};

void ranking_init(struct ranking *ranking, size_t most);
void ranking_fini(struct ranking *ranking);

/* Keeps a copy, if it is among the first and is not there already. */
void ranking_offer(struct ranking *ranking, struct rank rank);

/* The same, but returns the name that there is now no room for, or NULL. The caller owns it. */
GBytes *ranking_add(struct ranking *ranking, struct rank rank);

/* Removes the first, and returns its name likewise. NULL if there is none. */
GBytes *ranking_take(struct ranking *ranking);
