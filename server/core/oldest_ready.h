/*
 * The ready job that has waited longest, whoever's turn it is.
 *
 * Ready jobs are kept by priority and then by time, so these see only the oldest of the highest
 * priority in each heap. They may say too little, and never too much. The queue may be NULL.
 */
#pragma once

#include "core/queue.h"

/* In constant time. 0 if no job is ready. */
int64_t oldest_ready_us(const struct queue *queue);

/*
 * As that, outside the groups that are paused. It looks at a bounded number of groups, and can miss
 * a job only if many paused groups have older ones, and there are many more groups than that.
 */
int64_t oldest_unpaused_us(const struct queue *queue);
