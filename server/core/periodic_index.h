/* A queue's periodic jobs in order of id, so that they can be listed among a million others. */
#pragma once

#include "core/queue.h"

/* Neither does anything for a one-shot job. */
void periodic_index_add(struct queue *queue, struct job *job);
void periodic_index_remove(struct queue *queue, struct job *job);

/* The first periodic job whose id comes after this one, or NULL. The queue may be NULL. */
struct job *periodic_index_after(const struct queue *queue, struct bytes id);

/* The same, as the key of a node from which to go on while nothing changes. */
GTreeNode *periodic_index_node_after(const struct queue *queue, struct bytes id);
