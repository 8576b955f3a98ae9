/*
 * This server as one node among others that share a log: whether it may serve, and who else does.
 * A server on files is a node that always leads.
 */
#pragma once

#include "request/service.h"

/* Takes in what the log knows. Call when its status has changed. */
void node_refresh(struct service *service);

static inline bool node_is_shared(const struct service *service)
{
    return service->peers != NULL;
}

static inline bool node_has_discovery(const struct service *service, enum discovery discovery)
{
    return node_is_shared(service) && service->settings->discovery == (int)discovery;
}

/* Whether commands on queues may run. */
static inline bool node_serves(const struct service *service)
{
    return !store_is_loading(service->store) && service->leadership == LEADERSHIP_HELD;
}

/* Whether it has heard from the database of late, and so knows who leads. */
static inline bool node_is_informed(const struct service *service)
{
    return service->uptime_us < service->cluster.informed_until_us &&
           service->leadership == LEADERSHIP_HELD;
}

/* The batch that a reply made now waits for. One that does not serve shows nothing of its jobs. */
static inline uint64_t node_horizon(const struct service *service)
{
    return service->leadership == LEADERSHIP_LAPSED ? 0 : store_horizon(service->store);
}

/* These two are in Redis's words. */

static inline bool node_is_master(const struct service *service)
{
    return !node_is_shared(service) || node_serves(service);
}

static inline const char *node_mode(const struct service *service)
{
    return node_has_discovery(service, DISCOVERY_CLUSTER) ? "cluster" : "standalone";
}

/* All nodes as struct peer_node, this one too: by shard, and its leader first. To be freed. */
GArray *node_list_peers(const struct service *service);

/* The same, for the standbys of this node's shard. */
GArray *node_list_standbys(const struct service *service);

bool node_is_self(const struct service *service, const struct peer_node *peer);

/* The shard's latest leader, which may no longer be alive. Its port is 0 if there was none. */
struct peer_node node_leader_of(const struct service *service, int shard);

/* For the lists above, whose data is never NULL. */
#define FOR_EACH_PEER(peer, peers)                                                                 \
    for (const struct peer_node *(peer) = (const struct peer_node *)(void *)(peers)->data;         \
         (peer) < (const struct peer_node *)(void *)(peers)->data + (peers)->len; (peer)++)

/* How far a standby is behind. Both are 0 for a leader. */
int64_t node_lag_batches(const struct service *service);
int64_t node_lag_us(const struct service *service);

struct node_text {
    char text[HOST_MAX_BYTES + sizeof ":65535"];
};

/* As Redis writes it: host:port, with no brackets. */
struct node_text node_address(const struct peer_node *peer);

/* Forty hex digits, made from the address. */
struct node_text node_id(const struct peer_node *peer);

struct peer_node node_self(const struct service *service);
