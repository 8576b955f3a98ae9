/* Whether a periodic job has gone two periods without a success. */
#pragma once

#include "core/queue.h"

/* For how long it has. 0 if it has not, or if it, its group or its queue is paused. */
int64_t overdue_us(const struct job *job);
