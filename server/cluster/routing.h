/* Which shard a queue belongs to, by Redis Cluster's hash slots, and where its commands must go. */
#pragma once

#include "request/call.h"

/* A name that holds {tag} goes by the tag alone. */
int routing_slot_of(struct bytes queue);

/* Each shard has one range of slots. For `shards` itself, this gives the end of the last. */
int routing_first_slot(int shard, int shards);

/* False, with the error that sends the client on, unless this node serves the shard. */
bool routing_check_shard(const struct service *service, int shard, struct failure *failure);

/* False, with CROSSSLOT, if the call's parent is in another slot and there are several shards. */
bool routing_check_parent(struct call *call);

/* As routing_check_shard, for a request. `rest` is what follows the command's name. */
bool routing_check(struct session *session, const struct command *command, struct request rest,
                   struct failure *failure);
