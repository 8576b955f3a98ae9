/*
 * The jobs of a named group, for 8 bytes each beyond their membership.
 *
 * Its waiting jobs are in one 4-ary heap for each clock, in the order of job_comes_before. These
 * heaps hold no keys, as those of the queue do. Its other jobs are in a list with no order.
 */
#pragma once

#include "core/queue.h"

/* The job's state and timer must not change between the two. */
void group_members_add(struct job *job);
void group_members_remove(struct job *job);

/* The first of the group's waiting jobs, or NULL. */
struct job *group_members_first(const struct group *group);

/* Adds the first `count` of its waiting jobs, in order. */
void group_members_upcoming(const struct group *group, size_t count, GPtrArray *jobs);

/*
 * One step of a search for the jobs in these states, each of which the caller takes out of them.
 * It gives a job or NULL, and returns false once there are none. The cursor starts at 0.
 */
bool group_members_search(const struct group *group, unsigned states, uint64_t *cursor,
                          struct job **job);
