/*
 * The log kept in PostgreSQL, one row to a batch, and shared by the nodes of a shard.
 *
 * Every node reads it. For a standby the reading never ends; LOG_END comes only to the one that
 * has become the leader. Agreement and replication are the database's.
 */
#pragma once

#include "log/log.h"

struct postgres_options {
    const char *conninfo; /* the texts are borrowed */
    bool require_sync;
    int shard;
    int shards;
    const char *host; /* where clients find this node */
    int port;
    int64_t timeout_us; /* of silence, after which a leader is replaced */
    uint64_t segment_bytes;
    uint64_t seed;
    int64_t (*uptime_us)(void);
};

/* Connects only at the first read. `place` gets a description without the password, to be freed. */
struct log *postgres_log_new(const struct postgres_options *options, char **place,
                             struct failure *failure);

/* The version of the tables. */
struct postgres_upgrade {
    int before;
    int after;
};

/* Raises the tables to this release's version, unless an older node is listed. Blocks. */
bool postgres_log_upgrade(const struct postgres_options *options, struct postgres_upgrade *versions,
                          struct failure *failure);
