/* What a worker asks for when it takes jobs. */
#pragma once

#include "core/queue.h"

struct lease_request {
    int64_t lease_us; /* UNSET: the job's */
    bool noack;
    char *worker; /* a GRefString */
};

struct take {
    struct queue **queues; /* NULL stands for one that does not exist */
    size_t queue_count;
    size_t count;
    bool fair;
    struct lease_request lease;
};
