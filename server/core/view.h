/* How a job or a queue looks to clients. A queue may be NULL, and must be current. */
#pragma once

#include "core/queue.h"

/* The job with the slots that have passed merged in. */
struct job_spec view_job(const struct job *job, struct token *token);

/* What holds a waiting job back. NULL for any other, and for NULL. */
const char *view_why(const struct job *job);

/* The ready job that the group, or the queue if that is absent, gives next once it may; or NULL. */
struct job *view_next_ready(const struct queue *queue, struct bytes group);

/* How long a ready job has waited, which may be NULL; and how long the queue's next has. */
int64_t view_waited_us(const struct job *job);
int64_t view_lag_us(const struct queue *queue);
