/* What is wrong with a queue, and which queues are worst off. */
#pragma once

#include "core/queue.h"
#include "http/ranking.h"

/* The most urgent comes first. */
enum health {
    HEALTH_LAGGING,
    HEALTH_DEAD,
    HEALTH_FAILING,
    HEALTH_PAUSED,
    HEALTH_LIMITED, /* lags as its settings ask */
    HEALTH_WELL,
    HEALTHS
};

/* How long its next job has waited, or 0 if a pause of the queue or of its group holds that. */
int64_t health_lag_us(const struct queue *queue);

/* Whether a job could be taken, and no worker waits or has a lease. */
bool health_is_unattended(const struct queue *queue);

/* How much of this trouble the queue has, as its oldest job's wait or a count. 0 for none. */
int64_t health_severity(const struct queue *queue, enum health health);

/* Its most urgent trouble. */
enum health health_of(const struct queue *queue);

/* Its place among queues: by this trouble, and then by how much of it there is. */
struct rank health_rank(const struct queue *queue, enum health health);
