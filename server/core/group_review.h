/* Applies a queue's changed ORDERED and limits to all its groups, in steps. */
#pragma once

#include "core/queue.h"

/* Deals with a few jobs or groups. False if there is nothing to do. */
bool group_review_step(struct queue *queue);

/* Whether its next steps may close the runs of dead jobs, which is all that they log. */
bool regroup_may_log(const struct queue *queue);

/* Does what the first of the groups' timers is for. It has come. */
void group_review_on_timer(struct queue *queue);
