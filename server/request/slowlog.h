/* The latest commands that held up the loop, for SLOWLOG. */
#pragma once

#include "base/bytes.h"

struct slow_command {
    int64_t id;
    int64_t at_s; /* Unix time */
    int64_t took_us;
    GPtrArray *words;  /* of GBytes */
    GPtrArray *queues; /* of GBytes: those that it names */
    char *address;
    char *client_name;
};

/* All zeroes is empty. */
struct slowlog {
    GQueue latest; /* the newest first */
    int64_t next_id;
};

/* A clock that is fine enough for that threshold. One of 10 ms or more allows a cheaper one. */
int64_t slowlog_clock_us(int64_t threshold_us);

/* Takes over what the command points to, and gives it its id. */
void slowlog_add(struct slowlog *slowlog, struct slow_command command);

/* Drops the oldest, until that many are left. */
void slowlog_trim(struct slowlog *slowlog, size_t most);
