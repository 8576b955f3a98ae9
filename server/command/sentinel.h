/* What Redis Sentinel's clients ask, to find the leader. Every node answers as a sentinel. */
#pragma once

#include "command/service.h"

/* Tells the subscribers if the leader has changed. Call after node_refresh. */
void sentinel_publish(struct service *service);
