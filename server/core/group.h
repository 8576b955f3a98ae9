/*
 * Groups in memory: their names, their own settings, and what is counted of each.
 *
 * A queue has `struct groups` only while it uses them. Its jobs that name no group then make up
 * the unnamed one, but stay as they are, so nothing is moved when the first group comes. A named
 * group goes as soon as nothing refers to it and it has no extra.
 */
#pragma once

#include "core/core.h"
#include "core/rate.h"
#include "core/subheap.h"

struct queue;

/* What most groups never have. */
struct group_extra {
    struct group *group;
    const struct queue_settings *settings;
    struct rate_window deliveries;
    struct heap open;       /* in an ORDERED queue, the extras of the jobs whose run is open */
    struct heap_node timer; /* for its pause and its rate */
    uint32_t record_batch;  /* as a job's, for the record of its settings */
};

struct group {
    struct table_node link;
    struct heap_node turn; /* its serial is when it went to the back of the line */
    uint32_t references;
    struct subheap *subheaps; /* the unnamed group has none */
    struct group_extra *extra;
    bool listed; /* these three are as counted in `struct groups` */
    bool has_ready;
    bool blocked;
    uint8_t name_bytes; /* the name follows the struct */
};

/* How far the queue has come in applying changed settings to all its groups. */
enum review_phase {
    REVIEW_NONE,
    REVIEW_JOBS,
    REVIEW_GROUPS
};

/* How far a rescan has come through the subheaps of ready jobs. Both count down. */
struct subheap_cursor {
    uint32_t subheaps;
    uint32_t jobs; /* in the rest of the last of those */
};

struct groups {
    struct table named;
    struct group unnamed;
    struct heap heaps[JOB_STATES][2]; /* as the queue's, for the first job of each subheap */
    uint32_t jobs[JOB_STATES];        /* of named groups */
    struct subheap_cursor rescans[CLOCKS];
    struct heap turns;   /* the groups that may give a job, next first */
    struct heap timers;  /* of extras */
    uint32_t listed;     /* named ones that have jobs or settings */
    uint32_t with_ready; /* that have a ready job */
    uint32_t blocked;    /* whose ready jobs wait for a dead one */
    uint32_t configured; /* that have settings */
    enum review_phase phase;
    uint64_t cursor;
};

enum {
    GROUP_OVERHEAD_BYTES = 40 /* what the allocator, the table and the turns add to a group */
};

struct groups *groups_new(struct core *core);

/* No job may be left in them. */
void groups_free(struct groups *groups, struct core *core);

/* The empty name is the unnamed group's. NULL if there is none, or `groups` is NULL. */
struct group *group_find(struct groups *groups, struct bytes name);

/* Finds the group or makes it, and refers to it. */
struct group *group_acquire(struct groups *groups, struct core *core, struct bytes name);
void group_release(struct groups *groups, struct core *core, struct group *group);

/* Adds a few named groups to `found`, and returns the next cursor, as table_scan does. */
uint64_t groups_scan(const struct groups *groups, uint64_t cursor, GPtrArray *found);

/* Gives the group an extra if it has none. */
struct group_extra *group_extend(struct group *group, struct core *core);

/* Takes the extra away if it holds nothing. Somebody must refer to the group. */
void group_trim(struct groups *groups, struct core *core, struct group *group);

/* How many have a ready job that they may not give. */
static inline uint32_t groups_held(const struct groups *groups)
{
    return groups->with_ready - groups->turns.count;
}

static inline struct bytes group_name(const struct group *group)
{
    return (struct bytes){(const char *)(group + 1), group->name_bytes};
}

/* The group may be NULL. */
static inline const struct queue_settings *group_settings(const struct group *group)
{
    return group && group->extra ? group->extra->settings : &no_settings;
}

/* The value in force for a group of QUEUE_CONCURRENCY, QUEUE_RATE or QUEUE_MAXLEN. */
static inline int64_t group_limit(const struct queue_settings *own,
                                  const struct queue_settings *queues, enum queue_setting limit)
{
    if (own->values[limit] != UNSET)
        return own->values[limit];
    return queues->values[limit == QUEUE_CONCURRENCY ? QUEUE_GROUPCONCURRENCY
                          : limit == QUEUE_RATE      ? QUEUE_GROUPRATE
                                                     : QUEUE_GROUPMAXLEN];
}
