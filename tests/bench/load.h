/* The load generator: one thread, many connections, and every reply checked. */
#pragma once

#include "bench/peer.h"

enum workload {
    ENQUEUE_ONLY, /* with random delays of one to two hours */
    ENQUEUE_READY,
    FULL_CYCLE, /* each connection enqueues a pipeline of jobs, takes as many, and acknowledges them
                 */
    DRAIN,      /* as that, on jobs that are there already */
    HAND_OVER   /* the first connection enqueues, and all the others wait for jobs */
};

struct load {
    enum workload workload;
    int connections;
    int pipeline;
    int queues;   /* chosen at random; 0 is as 1 */
    int64_t jobs; /* it ends after this many, or after this long */
    double seconds;
    int groups;    /* each gets a job in turn, in a scattered order; 0 is none */
    bool children; /* all of one parent */
    bool large_payloads;
    int payload_sizes; /* one after another, from PAYLOAD_BYTES up; only for enqueues. 0 is as 1 */
    int priorities;    /* chosen at random; 0 is none */
    int first_queue;   /* of `queues` */
    const char *login; /* a user and its password, parted by a space; NULL for none */
};

struct throughput {
    int64_t jobs;
    double per_second;
    double cpu_us; /* the server's, for each job */
};

struct throughput load_run(const struct peer *peer, const struct server *server, struct load load);

/* One connection, for those that go step by step. */
struct line {
    const struct peer *peer;
    int socket;
    struct buffer in;
    struct buffer out;
};

struct line line_open(const struct peer *peer, const struct server *server);
void line_close(struct line *line);
void line_flush(struct line *line);
void line_await(struct line *line, enum operation operation, struct job *job);
