/* A queue or a group as the map that QSTAT shows. */
#pragma once

#include "core/queue.h"
#include "resp/reply.h"

/* The queue may be NULL, and the group need not exist. */
void queue_map_write(struct reply *reply, const struct queue *queue);
void group_map_write(struct reply *reply, const struct queue *queue, struct bytes name);
