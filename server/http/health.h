/* What is wrong with a queue, and which queues are worst off. */
#pragma once

#include "core/queue.h"

/* The most urgent comes first. */
enum health {
    HEALTH_LAGGING,
    HEALTH_DEAD,
    HEALTH_FAILING,
    HEALTH_PAUSED,
    HEALTH_WELL,
    HEALTHS
};

/* How much of this trouble the queue has, as a lag or a count. 0 for none. */
int64_t health_severity(const struct queue *queue, enum health health);

/* Its most urgent trouble. */
enum health health_of(const struct queue *queue);

/* The names of the `most` worst queues: by trouble, then by its severity, then by name. */
struct ranking {
    GSequence *entries;
    size_t most;
};

void ranking_init(struct ranking *ranking, size_t most);
void ranking_fini(struct ranking *ranking);

/* Returns the name that there is now no room for, or NULL. The caller owns it. */
GBytes *ranking_add(struct ranking *ranking, const struct queue *queue, enum health health);

/* Removes the worst, and returns its name likewise. NULL if there is none. */
GBytes *ranking_take(struct ranking *ranking);
