#include "cluster/cluster_commands.h"

#include "cluster/node.h"
#include "cluster/routing.h"
#include "request/help.h"

#include <inttypes.h>

static bool check_enabled(struct call *call)
{
    return node_has_discovery(call->service, DISCOVERY_CLUSTER) ||
           refuse(call, "ERR This instance has cluster support disabled");
}

/* A client that is refused asks another node, which may know better. */
static bool check_informed(struct call *call)
{
    return check_enabled(call) &&
           (node_is_informed(call->service) ||
            refuse(call, "CLUSTERDOWN this node cannot use its database; ask another"));
}

static int first_slot(const struct call *call, int shard)
{
    return routing_first_slot(shard, call->service->settings->shard.count);
}

static void write_range(struct call *call, const GArray *peers, int shard)
{
    struct reply *reply = call->reply;
    size_t mark = reply_mark(reply);
    size_t items = 2;

    reply_integer(reply, first_slot(call, shard));
    reply_integer(reply, first_slot(call, shard + 1) - 1);
    FOR_EACH_PEER (peer, peers) {
        if (peer->shard != shard)
            continue;
        reply_list(reply, 3);
        reply_text(reply, peer->host);
        reply_integer(reply, peer->port);
        reply_text(reply, node_id(peer).text);
        items++;
    }
    reply_close_list(reply, mark, items);
}

static void write_node(struct reply *reply, const struct peer_node *peer)
{
    reply_map(reply, 7);
    reply_text(reply, "id");
    reply_text(reply, node_id(peer).text);
    reply_text(reply, "port");
    reply_integer(reply, peer->port);
    reply_text(reply, "ip");
    reply_text(reply, peer->host);
    reply_text(reply, "endpoint");
    reply_text(reply, peer->host);
    reply_text(reply, "role");
    reply_text(reply, peer->leads ? "master" : "replica");
    reply_text(reply, "replication-offset");
    reply_integer(reply, (int64_t)peer->batch);
    reply_text(reply, "health");
    reply_text(reply, peer->alive ? "online" : "fail");
}

static void write_shard(struct call *call, const GArray *peers, int shard)
{
    struct reply *reply = call->reply;
    size_t nodes = 0;

    reply_map(reply, 2);
    reply_text(reply, "slots");
    reply_list(reply, 2);
    reply_integer(reply, first_slot(call, shard));
    reply_integer(reply, first_slot(call, shard + 1) - 1);
    reply_text(reply, "nodes");

    size_t mark = reply_mark(reply);

    FOR_EACH_PEER (peer, peers) {
        if (peer->shard != shard)
            continue;
        write_node(reply, peer);
        nodes++;
    }
    reply_close_list(reply, mark, nodes);
}

/* Clients expect a master in every shard, so one that has never had a leader is left out. */
static bool list_shards(struct call *call, void (*write)(struct call *, const GArray *, int shard))
{
    g_autoptr(GArray) peers = node_list_peers(call->service);
    size_t mark = reply_mark(call->reply);
    size_t shards = 0;

    FOR_EACH_PEER (peer, peers) {
        if (peer->leads)
            write(call, peers, peer->shard);
        shards += peer->leads;
    }
    reply_close_list(call->reply, mark, shards);
    return true;
}

static bool run_slots(struct call *call)
{
    return list_shards(call, write_range);
}

static bool run_shards(struct call *call)
{
    return list_shards(call, write_shard);
}

static bool reply_with(struct call *call, struct buffer *text)
{
    reply_verbatim(call->reply, buffer_bytes(text));
    buffer_fini(text);
    return true;
}

static bool run_nodes(struct call *call)
{
    g_autoptr(GArray) peers = node_list_peers(call->service);
    const struct peer_node *leader = NULL;
    struct buffer text = {0};

    FOR_EACH_PEER (peer, peers) {
        bool follows = leader && leader->shard == peer->shard;

        buffer_printf(&text, "%s %s@0 %s%s%s %s 0 0 %" PRIu64 " %s", node_id(peer).text,
                      node_address(peer).text, node_is_self(call->service, peer) ? "myself," : "",
                      follows ? "slave" : "master", peer->alive ? "" : ",fail",
                      follows ? node_id(leader).text : "-", peer->epoch,
                      peer->alive ? "connected" : "disconnected");
        if (peer->leads) {
            leader = peer;
            buffer_printf(&text, " %d-%d", first_slot(call, peer->shard),
                          first_slot(call, peer->shard + 1) - 1);
        }
        buffer_printf(&text, "\n");
    }
    return reply_with(call, &text);
}

static bool run_info(struct call *call)
{
    g_autoptr(GArray) peers = node_list_peers(call->service);
    struct buffer text = {0};
    int assigned = 0;
    int served = 0;
    int leaders = 0;
    uint64_t epoch = 0;

    FOR_EACH_PEER (peer, peers) {
        int slots =
            peer->leads * (first_slot(call, peer->shard + 1) - first_slot(call, peer->shard));

        assigned += slots;
        served += peer->alive && node_is_informed(call->service) ? slots : 0;
        leaders += peer->leads;
        epoch = MAX(epoch, peer->epoch);
    }
    buffer_printf(&text,
                  "cluster_state:%s\r\ncluster_slots_assigned:%d\r\ncluster_slots_ok:%d\r\n"
                  "cluster_slots_pfail:0\r\ncluster_slots_fail:%d\r\ncluster_known_nodes:%u\r\n"
                  "cluster_size:%d\r\ncluster_current_epoch:%" PRIu64 "\r\n"
                  "cluster_my_epoch:%" PRIu64 "\r\n",
                  served == HASH_SLOTS ? "ok" : "fail", assigned, served, assigned - served,
                  peers->len, leaders, epoch, call->service->cluster.epoch);
    return reply_with(call, &text);
}

static bool run_myid(struct call *call)
{
    struct peer_node self = node_self(call->service);

    reply_text(call->reply, node_id(&self).text);
    return true;
}

static const struct arg keyslot_args[] = {{.name = "queue", .type = ARG_TEXT}, {0}};

static bool run_keyslot(struct call *call)
{
    reply_integer(call->reply, routing_slot_of(args_text(&call->args, 0)));
    return true;
}

#define TOPOLOGY_COMMAND(title, text, checker, runner)                                             \
    {                                                                                              \
        .name = (title), .summary = (text), .args = no_args, .flags = COMMAND_WHILE_LOADING,       \
        .categories = CATEGORY_OPEN, .check = (checker), .run = (runner)                           \
    }

static const struct command cluster_subcommands[] = {
    TOPOLOGY_COMMAND("CLUSTER SLOTS", "List each shard's slots and nodes", check_informed,
                     run_slots),
    TOPOLOGY_COMMAND("CLUSTER SHARDS", "List each shard's slots, and its nodes with their health",
                     check_informed, run_shards),
    TOPOLOGY_COMMAND("CLUSTER NODES", "List the nodes", check_informed, run_nodes),
    TOPOLOGY_COMMAND("CLUSTER INFO", "Show whether every shard has a leader", check_enabled,
                     run_info),
    TOPOLOGY_COMMAND("CLUSTER MYID", "Show this node's id", check_enabled, run_myid),
    {.name = "CLUSTER KEYSLOT",
     .summary = "Show a queue's hash slot",
     .args = keyslot_args,
     .flags = COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .check = check_enabled,
     .run = run_keyslot},
    HELP_SUBCOMMAND("CLUSTER", CATEGORY_OPEN),
    {0},
};

const struct command cluster_commands[] = {
    {.name = "CLUSTER",
     .summary = "Find the shards' leaders, as in Redis Cluster",
     .args = no_args,
     .subcommands = cluster_subcommands},
    TOPOLOGY_COMMAND("READONLY", "Do nothing: only a leader serves queues", check_enabled,
                     reply_ok),
    TOPOLOGY_COMMAND("READWRITE", "Do nothing", check_enabled, reply_ok),
    {0},
};
