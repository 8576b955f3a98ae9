/* A server under test: how to start it, what to say to it, and how to check what it answers. */
#pragma once

#include "base/buffer.h"
#include "support/server.h"

enum {
    PAYLOAD_BYTES = 100,
    LARGE_PAYLOAD_BYTES = 1024,
    STAMP_DIGITS = 20 /* a payload starts with a number */
};

enum operation {
    ENQUEUE,
    TAKE,
    AWAIT, /* a take that blocks, where the server has one */
    AWAIT_NOACK,
    ACK
};

struct job {
    int queue;     /* only delayq has more than one here */
    int group;     /* 0 for none; only delayq has them */
    bool is_child; /* of the job "all" in the queue "batch"; likewise */
    bool is_large; /* not for beanstalkd */
    int padding;   /* bytes that its payload has beyond PAYLOAD_BYTES */
    int priority;  /* only for delayq */
    int64_t delay_s;
    int64_t stamp;
    char token[24]; /* with which to acknowledge it; empty if a take found nothing */
};

struct peer {
    const char *name;
    void (*spawn)(struct server *server, bool synced);

    /* Makes it ready for use, and returns its number of waiting jobs: -1 while it is loading. */
    int64_t (*greet)(const struct server *server);
    void (*write)(struct buffer *out, enum operation operation, const struct job *job);

    /* Returns the reply's length, or 0 if it is not whole yet. A wrong reply ends the program. */
    size_t (*read)(struct bytes in, enum operation operation, struct job *job);
};

extern const struct peer delayq_peer, redis_peer, beanstalkd_peer;

/* A running server in a fresh directory. */
struct server *peer_start(const struct peer *peer, bool synced);
void peer_stop(struct server *server);

/* Waits until it answers, and returns its number of waiting jobs. */
int64_t peer_await(const struct peer *peer, const struct server *server);

double peer_cpu_us(const struct server *server);
double peer_resident_bytes(const struct server *server);
