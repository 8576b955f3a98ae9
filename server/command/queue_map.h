/* A queue as the map that QSTAT shows. */
#pragma once

#include "core/queue.h"
#include "resp/reply.h"

/* The queue may be NULL. */
void queue_map_write(struct reply *reply, const struct queue *queue);
