/*
 * The metrics of periodic jobs. A scrape looks at all of them, a slice at a time, and gives series
 * to a bounded number: those that are overdue, the longest first, and then in order of queue and
 * id.
 */
#pragma once

#include "access/user.h"
#include "core/core.h"

/* Of the queues that the user, who is borrowed, may name. */
struct schedule_metrics *schedule_metrics_new(const struct user *user);
void schedule_metrics_free(struct schedule_metrics *self);

/* Does a slice of the work, and returns whether it was the last. */
bool schedule_metrics_step(struct schedule_metrics *self, const struct core *core);

void schedule_metrics_write(const struct schedule_metrics *self, struct buffer *text);
