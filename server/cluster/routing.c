#include "cluster/routing.h"

#include "cluster/node.h"

/* CRC-16/XMODEM. */
static unsigned checksum(struct bytes bytes)
{
    unsigned sum = 0;

    for (size_t i = 0; i < bytes.size; i++) {
        unsigned top = (sum >> 8 ^ (unsigned char)bytes.data[i]) & 0xff;

        top ^= top >> 4;
        sum = (sum << 8 ^ top << 12 ^ top << 5 ^ top) & 0xffff;
    }
    return sum;
}

int routing_slot_of(struct bytes queue)
{
    const char *open = memchr(queue.data, '{', queue.size);
    struct bytes rest = open ? bytes_after(queue, (size_t)(open - queue.data) + 1) : queue;
    const char *close = open ? memchr(rest.data, '}', rest.size) : NULL;

    if (close && close > rest.data)
        queue = (struct bytes){rest.data, (size_t)(close - rest.data)};
    return (int)(checksum(queue) % HASH_SLOTS);
}

int routing_first_slot(int shard, int shards)
{
    return (shard * HASH_SLOTS + shards - 1) / shards;
}

static bool check_slot(const struct service *service, int slot, struct failure *failure)
{
    const struct shard *own = &service->settings->shard;
    int shard = slot * own->count / HASH_SLOTS;
    bool sentinel = node_has_discovery(service, DISCOVERY_SENTINEL);

    if (shard == own->index && node_serves(service))
        return true;

    struct peer_node leader = node_leader_of(service, shard);

    if (!node_is_informed(service))
        return fail(failure, "%s this node cannot use its database; try again",
                    sentinel ? "READONLY" : "CLUSTERDOWN");
    if (sentinel)
        return fail(failure, "READONLY You can't write against a read only replica.%s%s",
                    leader.alive ? " The leader is " : "",
                    leader.alive ? node_address(&leader).text : "");
    if (!leader.alive)
        return fail(failure, "CLUSTERDOWN shard %d has no leader at the moment; try again", shard);
    return fail(failure, "MOVED %d %s", slot, node_address(&leader).text);
}

bool routing_check_shard(const struct service *service, int shard, struct failure *failure)
{
    return check_slot(service, routing_first_slot(shard, service->settings->shard.count), failure);
}

/* Arguments that do not parse are left for the call itself to name. */
static bool names_one_slot(struct session *session, const struct command *command,
                           struct request rest, int slot)
{
    struct call call;

    call_init(&call, session, command, rest);
    if (!(command->args->flags & ARG_LISTED) ||
        !args_parse(&call.args, command->args, rest.count, rest.words, &call.failure))
        return true;
    for (size_t i = 1; i < call_queue_count(&call); i++) {
        if (routing_slot_of(call_queue_name(&call, i)) != slot)
            return false;
    }
    return true;
}

/* Slots count and not shards, so that a program works with any number of shards. */
static bool stays_in_slot(struct session *session, const struct command *command,
                          struct request rest, int slot)
{
    struct transaction *transaction = &session->transaction;

    if (transaction->open && !transaction->has_slot) {
        transaction->has_slot = true;
        transaction->slot = slot;
    }
    return (!transaction->open || transaction->slot == slot) &&
           names_one_slot(session, command, rest, slot);
}

static bool fail_as_cross_slot(struct failure *failure)
{
    return fail(failure,
                "CROSSSLOT Keys in request don't hash to the same slot; give the queues one {tag}");
}

bool routing_check_parent(struct call *call)
{
    return !call->kin.parent_queue.data || call->service->settings->shard.count == 1 ||
           routing_slot_of(call->kin.parent_queue) == routing_slot_of(call->request.words[0]) ||
           fail_as_cross_slot(&call->failure);
}

bool routing_check(struct session *session, const struct command *command, struct request rest,
                   struct failure *failure)
{
    const struct service *service = session->service;
    const struct shard *own = &service->settings->shard;

    if (own->count == 1 && node_serves(service))
        return true;
    if (command->args->type != ARG_QUEUE)
        return !(command->flags & COMMAND_ON_LEADER) ||
               routing_check_shard(service, own->index, failure);

    int slot = routing_slot_of(rest.words[0]);

    if (own->count > 1 && !stays_in_slot(session, command, rest, slot))
        return fail_as_cross_slot(failure);
    return check_slot(service, slot, failure);
}
