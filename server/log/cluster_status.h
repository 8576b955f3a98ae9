/* What a log that several nodes share has to say beyond its batches: who leads, and until when. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each time is an uptime of this machine. */
struct cluster_status {
    bool leads;                /* has won the log, and has not heard of losing it */
    bool warm;                 /* has caught up with a leader that it saw at work */
    int64_t serves_until_us;   /* before this, no other node can lead */
    int64_t informed_until_us; /* after this, the peers are not to be believed */
    int64_t current_at_us;     /* a standby has read all that was committed by then */
    uint64_t epoch;            /* goes up with each leader */
    unsigned format;           /* of records, as the tables allow; 0 until they have been read */
    uint64_t read_batch;
    uint64_t newest_batch;

    /* The leaders pass one clock on, which reads this machine's uptime plus the offset. */
    uint64_t clock_source;
    int64_t clock_offset_us;
};

enum {
    HOST_MAX_BYTES = 255
};

/* A node of any shard. */
struct peer_node {
    int shard;
    bool leads; /* or was the last to */
    bool alive;
    char host[HOST_MAX_BYTES + 1];
    int port;
    uint64_t epoch;
    uint64_t batch; /* the newest that it has */
};
