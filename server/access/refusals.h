/* The latest refusals of a login, a command or a queue, as ACL LOG shows them. */
#pragma once

#include "base/bytes.h"

struct refusal {
    const char *reason;  /* "auth", "command" or "key" */
    const char *context; /* "toplevel" or "multi" */
    struct printable object;
    struct printable user;
    char *client; /* as CLIENT INFO describes the latest */
    int64_t count;
    int64_t id;
    int64_t first_ms; /* Unix time */
    int64_t last_ms;
};

/* All zeroes is empty. */
struct refusals {
    GQueue latest; /* the newest first */
    int64_t next_id;
};

/* Counts it with its like of the last minute, if any. Takes over `client`. */
void refusals_add(struct refusals *refusals, struct refusal refusal);
void refusals_clear(struct refusals *refusals);
