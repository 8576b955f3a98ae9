/* Which job a take must give, and to whom. */
#pragma once

#include "support/model/request.h"

/* Whether a take could not rightly come back empty. */
bool must_deliver(const struct model_queue *queue, struct model_time now);

/* Checks the jobs that a take gave, if any, and leases them. `waiter` is NULL unless it blocked. */
bool check_taken(struct act *act, const struct model_take *take, const struct model_waiter *waiter,
                 const redisReply *reply);

/* Makes the words after TAKE or BTAKE. */
void make_take(struct act *act, struct model_request *request);

/* From waiters.c. Replies that were sent after that to the latest request count only with `all`. */
bool hear_waiters(struct act *act, bool all);
bool check_nobody_waits_in_vain(struct act *act, int queue);
bool waits_on(const struct model_waiter *waiter, int queue);
