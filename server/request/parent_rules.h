/*
 * Whether a job may have the parent that its command names, and keep the relatives that it has.
 *
 * As with the limits, a command gives the present facts and a forecast gives those to come.
 */
#pragma once

#include "request/limits.h"

struct kin_facts {
    /* Of the job that is named as the parent. */
    bool parent_exists;
    enum job_state parent_state;
    bool parent_is_periodic; /* or is to be, once its delivery ends */
    bool parent_has_family;
    int parent_level;

    /* Of the job that has the id. */
    bool old_exists;
    bool old_has_parent;
    bool old_has_that_parent;
    bool old_is_parent;
};

/* Whether the rules have anything to look at. `old` may be NULL, as may either job below. */
static inline bool parent_rules_apply(const struct call *call, const struct job *old)
{
    return call->kin.parent_queue.data || (old && (job_siblings(old) || job_family(old)));
}

struct kin_facts parent_rules_facts(const struct job *parent, const struct job *old);

/* If so, it adds a new family to the usage. */
bool parent_rules_accept(struct call *call, const struct kin_facts *facts, struct usage *usage);
