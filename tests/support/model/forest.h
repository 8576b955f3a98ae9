/*
 * The model's trees of jobs, in queues of their own. What follows from a change happens here at
 * once, and whether a parent is held is worked out from its children each time that it is asked.
 *
 * A job ends with nothing or all of its KEEP left, and none waits for a time, so the order in which
 * queues catch up makes no difference to where they arrive.
 */
#pragma once

#include "core/core.h"

enum {
    FOREST_QUEUES = 3,
    FOREST_IDS = 6, /* in each queue */
    FOREST_JOBS = FOREST_QUEUES * FOREST_IDS,
    FOREST_LEASE_MS = 3000
};

enum tree_state {
    TREE_ABSENT,
    TREE_WAITING,
    TREE_LEASED,
    TREE_DEAD,
    TREE_DONE,
    TREE_EXPIRED
};

struct tree_definition {
    int payload;
    bool in_group;
    bool optional;
    bool has_one_attempt; /* or else any number */
    bool kept;
    int maxlate_ms; /* 0: none */
    int64_t due_ms;
};

struct tree_job {
    enum tree_state state;
    struct tree_definition is;
    struct tree_definition next;
    bool has_next; /* a REPLACE waits for the delivery to end */
    bool paused;
    bool has_parent;
    int parent;
    int removed; /* required children that went before they were done */
    int missing; /* children that JOBLOAD has still to bring */
    int attempt;
    int64_t lease_end_ms;
    char receipt[16]; /* the latest */
};

/* How far the server may be behind the model, and so which requests have a certain reply. */
enum forest_lag {
    LAG_NONE,
    LAG_REMOVALS, /* takes, and answers about leased jobs */
    LAG_RETRIES,  /* those answers */
    LAG_ANY       /* none */
};

struct forest {
    struct tree_job jobs[FOREST_JOBS]; /* queue after queue */
    bool ordered[FOREST_QUEUES];
    bool drops_dead[FOREST_QUEUES];
    enum forest_lag lag;
    bool is_midway;   /* a request that spans batches may have done any part of its work */
    bool needs_audit; /* it has been through a restart */
};

static inline int forest_queue_of(int job)
{
    return job / FOREST_IDS;
}

static inline int forest_id_of(int job)
{
    return job % FOREST_IDS;
}

static inline bool forest_is_child(const struct forest *forest, int job, int parent)
{
    return forest->jobs[job].has_parent && forest->jobs[job].parent == parent;
}

static inline bool forest_holds_for_good(const struct tree_job *child)
{
    return !child->is.optional && (child->state == TREE_DEAD || child->state == TREE_EXPIRED);
}

bool forest_descends_from(const struct forest *forest, int job, int ancestor);
int forest_count_children(const struct forest *forest, int parent, enum tree_state state);

/* "child-failed", "children" or NULL, whatever the parent's own state. */
const char *forest_hold(const struct forest *forest, int parent);

bool forest_is_ready(const struct forest *forest, int job);
const char *forest_state_name(const struct forest *forest, int job);

void forest_define(struct tree_job *job, struct tree_definition definition);
void forest_retry(struct tree_job *job, int64_t now_ms);
void forest_remove(struct forest *forest, int job);

/* Ends a run, or a delivery if the state is TREE_WAITING. */
void forest_end(struct forest *forest, int job, enum tree_state state);
void forest_fail_attempt(struct forest *forest, int job, int64_t now_ms);

/* Does all that follows by itself. True if there was anything. */
bool forest_settle(struct forest *forest, int64_t now_ms);

/* Where the manual allows several outcomes, takes the one that the core has. */
void forest_read(struct forest *forest, const struct core *core);

/* What start-up does. */
void forest_restart(struct forest *forest, int64_t now_ms);
