#include "cluster/node.h"

struct peer_node node_self(const struct service *service)
{
    const struct settings *settings = service->settings;
    struct peer_node self = {.shard = settings->shard.index,
                             .leads = node_serves(service),
                             .alive = true,
                             .epoch = service->cluster.epoch,
                             .batch = service->cluster.read_batch};

    g_strlcpy(self.host, settings_announced_host(settings), sizeof self.host);
    self.port = settings_announced_port(settings);
    return self;
}

bool node_is_self(const struct service *service, const struct peer_node *peer)
{
    return peer->port == settings_announced_port(service->settings) &&
           strcmp(peer->host, settings_announced_host(service->settings)) == 0;
}

static int compare_peers(const void *a, const void *b)
{
    const struct peer_node *left = a;
    const struct peer_node *right = b;

    return left->shard != right->shard ? left->shard - right->shard : right->leads - left->leads;
}

/* The database's list is a moment old, and this node knows better about itself. */
GArray *node_list_peers(const struct service *service)
{
    GArray *peers = g_array_new(false, false, sizeof(struct peer_node));
    struct peer_node self = node_self(service);

    for (size_t i = 0; service->peers && i < service->peers->len; i++) {
        const struct peer_node *peer = &g_array_index(service->peers, struct peer_node, i);
        bool leads_here = peer->leads && peer->shard == self.shard;

        if (leads_here && !self.leads && node_is_self(service, peer)) {
            self.leads = true;
            self.alive = false;
        } else if (!node_is_self(service, peer) && !(leads_here && self.leads)) {
            g_array_append_val(peers, *peer);
        }
    }
    g_array_append_val(peers, self);
    g_array_sort(peers, compare_peers);
    return peers;
}

GArray *node_list_standbys(const struct service *service)
{
    g_autoptr(GArray) peers = node_list_peers(service);
    GArray *standbys = g_array_sized_new(false, false, sizeof(struct peer_node), peers->len);

    FOR_EACH_PEER (peer, peers) {
        if (node_is_shared(service) && !peer->leads &&
            peer->shard == service->settings->shard.index)
            g_array_append_val(standbys, *peer);
    }
    return standbys;
}

void node_refresh(struct service *service)
{
    g_clear_pointer(&service->peers, g_array_unref);
    service->peers = store_get_cluster_status(service->store, &service->cluster);
}

struct peer_node node_leader_of(const struct service *service, int shard)
{
    if (shard == service->settings->shard.index && node_serves(service))
        return node_self(service);
    for (size_t i = 0; service->peers && i < service->peers->len; i++) {
        struct peer_node peer = g_array_index(service->peers, struct peer_node, i);

        if (peer.shard != shard || !peer.leads)
            continue;
        peer.alive = peer.alive && node_is_informed(service) && !node_is_self(service, &peer);
        return peer;
    }
    return (struct peer_node){.shard = shard};
}

static bool follows(const struct service *service)
{
    return node_is_shared(service) && store_is_loading(service->store);
}

int64_t node_lag_batches(const struct service *service)
{
    const struct cluster_status *cluster = &service->cluster;

    return follows(service) ? MAX((int64_t)(cluster->newest_batch - cluster->read_batch), 0) : 0;
}

int64_t node_lag_us(const struct service *service)
{
    return follows(service) ? MAX(service->uptime_us - service->cluster.current_at_us, 0) : 0;
}

struct node_text node_address(const struct peer_node *peer)
{
    struct node_text address;

    g_snprintf(address.text, sizeof address.text, "%s:%d", peer->host, peer->port);
    return address;
}

struct node_text node_id(const struct peer_node *peer)
{
    struct node_text id = node_address(peer);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, id.text, -1);

    g_strlcpy(id.text, digest, sizeof id.text);
    return id;
}
