/* The search for ready jobs that are no longer due, after their clock was set back. */
#pragma once

#include "core/queue.h"

/* Looks at one job at most, and delays it if it is not due. False if there is nothing to do. */
bool rescan_step(struct queue *queue, enum clock clock);
