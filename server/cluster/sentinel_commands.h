/* What Redis Sentinel's clients ask, to find the leader. Every node answers as a sentinel. */
#pragma once

#include "request/call.h"

extern const struct command sentinel_commands[];

/* Tells the subscribers if the leader has changed. Call after node_refresh. */
void sentinel_publish(struct service *service);

/*
 * INFO's redis_mode, by which StackExchange.Redis tells a sentinel from a server. It greets both
 * with SENTINEL MASTERS, but sends CONFIG GET first only where it expects a server.
 */
const char *sentinel_mode(const struct session *session);
