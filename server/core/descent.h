/*
 * A walk through a job's descendants that can stop at any step and go on in a later turn.
 *
 * It meets each job that stays in the tree meanwhile at least once, and a parent before its
 * children.
 */
#pragma once

#include "core/family.h"

struct descent {
    size_t depth;
    size_t max_depth;
    struct {
        uint64_t family;
        uint32_t left; /* the children before this index are still to come */
    } path[TREE_MAX_LEVELS];
};

/* The job may be NULL. With 1 for `levels`, it meets only the children. */
void descent_begin(struct descent *descent, const struct job *job, size_t levels);

/* The job that it has come to, or NULL at its end. */
struct job *descent_job(struct descent *descent, const struct core *core);

/* Goes on from that job. */
void descent_step(struct descent *descent, const struct job *job);
