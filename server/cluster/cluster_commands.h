/* What Redis Cluster's clients ask, to find each shard's leader. */
#pragma once

#include "request/call.h"

extern const struct command cluster_commands[];
