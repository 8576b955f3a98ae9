/*
 * Families: a parent's children, and what is counted of them.
 *
 * Records link a child to its family by a number, since a REPLACE gives the parent a new serial
 * and replay may meet the child first. The parent stores how many required children are not done.
 * Removing one writes nothing there: the count is then higher than that of those which exist.
 *
 * What a family means for its parent is worked out in the parent's own queue, in a review, and so
 * never in the middle of a sweep.
 */
#pragma once

#include "core/queue.h"

enum {
    TREE_MAX_LEVELS = 100,
    FAMILY_MEMORY_BYTES = 512, /* with the parts that it makes its parent take */
    CHILD_MEMORY_BYTES = 24
};

/* What is stored of a family. */
struct family_tally {
    uint64_t number;
    int64_t pending; /* required children that are not done, whether or not they still exist */
    int64_t missing; /* children that JOBLOAD has still to bring */
    bool cancelled;  /* they are all to be removed */
    struct elapsed let_go_at; /* when they last let their parent go; NEVER_US if they have not */
};

#define NEW_TALLY(family) ((struct family_tally){.number = (family), .let_go_at = {NEVER_US}})

struct family {
    struct table_node link;
    struct family_tally tally;
    struct job *parent; /* NULL once it has gone, or until replay has met it */
    GPtrArray *children;
    uint32_t counts[2][JOB_STATES]; /* of the required children, and of the optional ones */
    bool ended;                     /* its parent has gone, and its children are leaving it */
    bool failing;                   /* as of the last review */
    GList work_link; /* among its parent's queue's reviews or, once ended, the core's */
};

table_hash_fn family_hash;

struct family *family_find(const struct core *core, uint64_t number);

/* Finds the family or makes it. A new one must get a parent or a child. */
struct family *family_open(struct core *core, uint64_t number);

/* All of them, in a new array. */
GPtrArray *family_list(const struct core *core);

/* Leaves the jobs as they are. */
void family_free(struct core *core, struct family *family);

/* For jobs that are in no heap. `old` may be NULL, as may either's family. */
void family_replace_child(struct job *old, struct job *job);
void family_remove_child(struct job *job);

/* Takes the family from its parent, which is in no heap, and has its children leave it. */
void family_end(struct core *core, struct family *family);

/* Has the parent reviewed, if that would change anything, before its queue is current again. */
void family_check(struct family *family);

bool family_holds_parent(const struct family *family);

/* Required children that were removed before they were done. */
int64_t family_removed(const struct family *family);

/* All the children that hold the parent until somebody acts. */
int64_t family_failed(const struct family *family);

/* 1 for a job without a parent. */
int family_level(const struct job *job);

/* Whether it is in a tree that is being cancelled, and has still to be removed. */
bool job_is_cancelled(const struct job *job);

/* Of a family that may be NULL. */
static inline int64_t family_count(const struct family *family, enum job_state state)
{
    return family ? (int64_t)family->counts[0][state] + family->counts[1][state] : 0;
}

static inline int64_t family_size(const struct family *family)
{
    return family ? family->children->len : 0;
}

static inline struct job *family_child(const struct family *family, size_t index)
{
    return family->children->pdata[index];
}

/* Whether it is a child whose parent has not let it go. */
static inline bool job_is_child(const struct job *job)
{
    const struct family *family = job_siblings(job);

    return family && (!family->ended || family->tally.cancelled);
}

static inline struct job *job_parent(const struct job *job)
{
    return job_siblings(job) ? job_siblings(job)->parent : NULL;
}

/* Whether it has children, or is held by some that it had. */
static inline bool job_is_parent(const struct job *job)
{
    const struct family *family = job_family(job);

    return family && (family_size(family) > 0 || family_holds_parent(family));
}

/* As of its last review. A salvaged log can leave a parent that waits and has no family. */
static inline bool job_has_failed_child(const struct job *job)
{
    return job_family(job) ? job_family(job)->failing : job_awaits_children(job);
}

/* How long a ready job has waited: a parent, since its children let it go. */
static inline int64_t job_waited_us(const struct job *job, struct instant ready, struct now now)
{
    int64_t waited_us = -instant_remaining_us(ready, now);
    const struct family *family = job_family(job);

    if (!family || family->tally.let_go_at.us == NEVER_US)
        return waited_us;
    return MIN(waited_us, now.elapsed.us - family->tally.let_go_at.us);
}
