/*
 * The version of the tables, which is also the newest format of records that they may hold.
 *
 * A node tells the newest version that it knows inside its two random tokens. So nodes of different
 * releases share tables of version 1, which have no column for it, and no node can inherit the
 * word of an earlier one at its address.
 */
#pragma once

#include "base/failure.h"

#include <glib.h>
#include <stdint.h>

#define TABLES_VERSION 2

/* In SQL. */
#define STORED_VERSION "(SELECT version FROM delayq_store)"

/* The lowest byte is twice the version. Nodes of version 1 make odd tokens. */
static inline uint64_t leader_token(uint64_t random)
{
    return random << 8 | TABLES_VERSION << 1;
}

#define LEADER_VERSION(token) "(CASE " token " & 1 WHEN 1 THEN 1 ELSE (" token " & 255) / 2 END)"

/* The upper half is this mark, and the next byte the version. In version 1 all bits are random. */
#define NODE_MARK 1684826481

static inline uint64_t node_token(uint64_t random)
{
    return (uint64_t)NODE_MARK << 32 | TABLES_VERSION << 24 | random >> 40;
}

#define NODE_VERSION(token)                                                                        \
    "(CASE " token " >> 32 WHEN " G_STRINGIFY(NODE_MARK) " THEN (" token " >> 24) & 255 ELSE 1 "   \
                                                         "END)"

static inline bool version_is_known(int64_t version, struct failure *failure)
{
    return (version >= 1 && version <= TABLES_VERSION) ||
           fail(failure, "its tables have version %d, and this delayq knows %d; use a newer delayq",
                (int)version, TABLES_VERSION);
}
