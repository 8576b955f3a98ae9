#include "command/table.h"

#include "cluster/cluster_commands.h"
#include "cluster/routing.h"
#include "cluster/sentinel_commands.h"
#include "request/transaction.h"

extern const struct command produce_commands[], consume_commands[], inspect_commands[],
    manage_commands[], configure_commands[], handshake_commands[], admin_commands[], acl_commands[];

/* The busiest come first, as they are searched in order. */
static const struct command_family families[] = {
    {"produce", produce_commands},      {"consume", consume_commands},
    {"inspect", inspect_commands},      {"manage", manage_commands},
    {"manage", configure_commands},     {"transactions", transaction_commands},
    {"connection", handshake_commands}, {"server", admin_commands},
    {"server", acl_commands},           {"cluster", cluster_commands},
    {"sentinel", sentinel_commands},    {0},
};

const struct command_set all_commands = {families, routing_check};
