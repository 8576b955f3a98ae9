#include "request/parent_rules.h"

#include "core/family.h"

struct kin_facts parent_rules_facts(const struct job *parent, const struct job *old)
{
    struct kin_facts facts = {.parent_exists = parent,
                              .old_exists = old,
                              .old_has_parent = old && job_parent(old),
                              .old_has_that_parent = old && parent && job_parent(old) == parent,
                              .old_is_parent = old && job_is_parent(old)};

    if (parent) {
        facts.parent_state = parent->state;
        facts.parent_is_periodic = job_schedule(parent) || (job_replacement(parent) &&
                                                            job_schedule(job_replacement(parent)));
        facts.parent_has_family = job_family(parent);
        facts.parent_level = family_level(parent);
    }
    return facts;
}

static bool may_have_children(struct call *call, const struct kin_facts *facts)
{
    struct bytes id = call->kin.parent_id;

    if (!facts->parent_exists)
        return refuse(call, "NOJOB there is no job '%s' in queue '%s' to be the PARENT",
                      printable(id).text, printable(call->kin.parent_queue).text);
    if (facts->parent_state > JOB_DEAD)
        return refuse(call, "ERR PARENT '%s' is %s, and can have no more children",
                      printable(id).text, facts->parent_state == JOB_DONE ? "done" : "expired");
    if (facts->parent_is_periodic)
        return refuse(call, "ERR PARENT '%s' is periodic, and a periodic job can have no children",
                      printable(id).text);
    return facts->parent_level < TREE_MAX_LEVELS ||
           refuse(call, "ERR PARENT '%s' is on level %d of its tree, which is the deepest",
                  printable(id).text, TREE_MAX_LEVELS);
}

static bool keeps_relatives(struct call *call, const struct kin_facts *facts)
{
    struct bytes id = call->spec.id;

    if (facts->old_has_parent && !facts->old_has_that_parent)
        return refuse(call, "ERR job '%s' is a child, and REPLACE must name the same PARENT",
                      printable(id).text);
    if (facts->old_exists && !facts->old_has_parent && call->kin.parent_queue.data)
        return refuse(call, "ERR job '%s' exists, and REPLACE cannot give it a PARENT",
                      printable(id).text);
    return !facts->old_is_parent || !call->spec.schedule ||
           refuse(call, "ERR job '%s' is a parent, and REPLACE cannot make it periodic",
                  printable(id).text);
}

bool parent_rules_accept(struct call *call, const struct kin_facts *facts, struct usage *usage)
{
    bool names_parent = call->kin.parent_queue.data;

    if ((names_parent && !may_have_children(call, facts)) || !keeps_relatives(call, facts))
        return false;
    usage->memory_bytes += names_parent && !facts->parent_has_family ? FAMILY_MEMORY_BYTES : 0;
    return true;
}
