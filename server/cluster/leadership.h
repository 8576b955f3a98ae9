/*
 * For how long a leader may answer from what it holds in memory.
 *
 * Each commit renews its leadership. Once that has run out it may have been replaced, so no reply
 * that it holds may leave, and its workers must look elsewhere. If the leadership comes back,
 * nobody else has led meanwhile.
 */
#pragma once

#include "request/service.h"

/* Sets the service's uptime, and stops it serving if its leadership has run out by then. */
void leadership_set_uptime(struct service *service, int64_t uptime_us);

/* Call between turns. True if every connection must now be closed, with its replies unsent. */
bool leadership_review(struct service *service);

/* The uptime by which to review it again, or NEVER_US. */
int64_t leadership_ends_us(const struct service *service);
