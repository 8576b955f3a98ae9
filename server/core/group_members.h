/* How a job of a named group enters and leaves its subheap, and with that its queue's heap. */
#pragma once

#include "core/queue.h"

/* The job's state must not change between the two, and they must name the same half. */
void group_members_add(struct job *job, size_t half, int64_t key);

/* If the job was the first, the next takes over its place in the queue's heap, and sinks from it.
 */
void group_members_remove(struct job *job, size_t half);
