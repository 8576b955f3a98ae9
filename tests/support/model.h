/*
 * A simple model of what clients have been told, and a client that makes random requests and holds
 * each reply against it. It shares no logic with the core.
 */
#pragma once

#include "support/machine.h"

enum {
    MODEL_QUEUES = 3,
    MODEL_JOBS = 36
};

struct model_job {
    bool exists;
    bool dead;
    bool replaced;    /* since it was last taken */
    uint64_t payload; /* the number that its latest payload starts with */
    struct instant not_before;
    char receipt[16];
};

struct model {
    struct model_job jobs[MODEL_JOBS];
    int64_t ballast; /* jobs in a queue that is only filled and purged */
    char wild_receipt[16];
};

/* Makes one request. False if the reply contradicts the model, or never comes from a sound log. */
bool model_act(struct model *model, struct machine *machine, struct failure *failure);

/* Whether the core holds just the jobs that the model does. */
bool model_check(const struct model *model, const struct core *core, struct failure *failure);
