#include "core/descent.h"

static void enter_family(struct descent *descent, const struct family *family)
{
    if (!family || descent->depth == descent->max_depth)
        return;
    descent->path[descent->depth].family = family->tally.number;
    descent->path[descent->depth++].left = family->children->len;
}

void descent_begin(struct descent *descent, const struct job *job, size_t levels)
{
    descent->depth = 0;
    descent->max_depth = levels;
    enter_family(descent, job ? job_family(job) : NULL);
}

/* Backwards, since the last child takes the place of one that is removed. */
struct job *descent_job(struct descent *descent, const struct core *core)
{
    for (; descent->depth > 0; descent->depth--) {
        const struct family *family = family_find(core, descent->path[descent->depth - 1].family);
        uint32_t *left = &descent->path[descent->depth - 1].left;

        *left = family && family->parent ? MIN(*left, family->children->len) : 0;
        if (*left > 0)
            return family_child(family, *left - 1);
    }
    return NULL;
}

void descent_step(struct descent *descent, const struct job *job)
{
    descent->path[descent->depth - 1].left--;
    enter_family(descent, job_family(job));
}
