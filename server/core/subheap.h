/*
 * Subheaps: the jobs of a named group that belong in one of its queue's heaps.
 *
 * Only the first of them is in that heap, so each job is in one heap and no more. A group has a
 * short list of subheaps, and each goes with its last job.
 */
#pragma once

#include "core/core.h"

struct job;

enum {
    SUBHEAP_BYTES = 48 /* with what the allocator adds */
};

struct subheap {
    struct subheap *next;
    struct job *first;
    struct heap rest; /* by the same keys as the queue's heap */
    uint8_t state;
    uint8_t half;
};

/* The job's state must not change between the two, and they must name the same half. */
void subheap_add(struct job *job, size_t half, int64_t key);

/* If the job was the first, the next takes its place in the queue's heap and sinks from there. */
void subheap_remove(struct job *job, size_t half);

/* Frees the list, but not its jobs. */
void subheaps_free(struct subheap *list, struct core *core);

/* NULL if the group has no job there. */
static inline struct subheap *subheap_find(struct subheap *list, enum job_state state, size_t half)
{
    while (list && (list->state != state || list->half != half))
        list = list->next;
    return list;
}

static inline int64_t subheaps_count(const struct subheap *list, enum job_state state)
{
    int64_t count = 0;

    for (; list; list = list->next)
        count += list->state == state ? 1 + list->rest.count : 0;
    return count;
}
