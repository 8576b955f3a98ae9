#include "support/model/forest.h"

bool forest_descends_from(const struct forest *forest, int job, int ancestor)
{
    while (forest->jobs[job].has_parent) {
        job = forest->jobs[job].parent;
        if (job == ancestor)
            return true;
    }
    return false;
}

int forest_count_children(const struct forest *forest, int parent, enum tree_state state)
{
    int count = 0;

    for (int job = 0; job < FOREST_JOBS; job++)
        count += forest_is_child(forest, job, parent) && forest->jobs[job].state == state;
    return count;
}

const char *forest_hold(const struct forest *forest, int parent)
{
    bool failed = forest->jobs[parent].removed > 0 || forest->jobs[parent].missing > 0;
    bool waits = false;

    for (int job = 0; job < FOREST_JOBS; job++) {
        if (!forest_is_child(forest, job, parent))
            continue;
        failed |= forest_holds_for_good(&forest->jobs[job]);
        waits |= forest->jobs[job].state < TREE_DEAD;
    }
    if (failed)
        return "child-failed";
    return waits ? "children" : NULL;
}

bool forest_is_ready(const struct forest *forest, int job)
{
    return forest->jobs[job].state == TREE_WAITING && !forest->jobs[job].paused &&
           !forest_hold(forest, job);
}

const char *forest_state_name(const struct forest *forest, int job)
{
    static const char *const names[] = {"absent", "delayed", "leased", "dead", "done", "expired"};

    return forest_is_ready(forest, job) ? "ready" : names[forest->jobs[job].state];
}

void forest_define(struct tree_job *job, struct tree_definition definition)
{
    job->state = TREE_WAITING;
    job->is = definition;
    job->has_next = false;
    job->attempt = 0;
}

void forest_retry(struct tree_job *job, int64_t now_ms)
{
    forest_define(job, job->is);
    job->is.due_ms = now_ms;
}

static void release_children(struct forest *forest, int parent)
{
    for (int job = 0; job < FOREST_JOBS; job++)
        forest->jobs[job].has_parent &= !forest_is_child(forest, job, parent);
    forest->jobs[parent].removed = forest->jobs[parent].missing = 0;
}

void forest_remove(struct forest *forest, int job)
{
    struct tree_job *child = &forest->jobs[job];

    if (child->has_parent && !child->is.optional && child->state != TREE_DONE)
        forest->jobs[child->parent].removed++;
    release_children(forest, job);
    *child = (struct tree_job){0};
}

void forest_end(struct forest *forest, int job, enum tree_state state)
{
    struct tree_job *ending = &forest->jobs[job];

    if (ending->has_next) {
        forest_define(ending, ending->next);
        return;
    }
    ending->state = state;
    if (state > TREE_DEAD) {
        ending->paused = false;
        release_children(forest, job);
    }
}

static bool is_late(const struct tree_job *job, int64_t now_ms)
{
    return job->is.maxlate_ms && job->is.due_ms + job->is.maxlate_ms <= now_ms;
}

void forest_fail_attempt(struct forest *forest, int job, int64_t now_ms)
{
    const struct tree_job *failing = &forest->jobs[job];

    forest_end(forest, job,
               failing->is.has_one_attempt || is_late(failing, now_ms) ? TREE_DEAD : TREE_WAITING);
}

static bool has_stayed(const struct forest *forest, int job)
{
    const struct tree_job *ended = &forest->jobs[job];

    if (ended->has_parent || ended->state < TREE_DEAD)
        return false;
    return ended->state == TREE_DEAD ? forest->drops_dead[forest_queue_of(job)] : !ended->is.kept;
}

static bool step(struct forest *forest, int64_t now_ms)
{
    for (int index = 0; index < FOREST_JOBS; index++) {
        const struct tree_job *job = &forest->jobs[index];

        if (job->state == TREE_LEASED && job->lease_end_ms <= now_ms)
            forest_fail_attempt(forest, index, now_ms);
        else if (job->state == TREE_WAITING && is_late(job, now_ms))
            forest_end(forest, index, job->attempt > 0 ? TREE_DEAD : TREE_EXPIRED);
        else if (has_stayed(forest, index))
            forest_remove(forest, index);
        else
            continue;
        return true;
    }
    return false;
}

bool forest_settle(struct forest *forest, int64_t now_ms)
{
    bool changed = false;

    while (step(forest, now_ms))
        changed = true;
    return changed;
}

void forest_restart(struct forest *forest, int64_t now_ms)
{
    for (struct tree_job *job = forest->jobs; job < forest->jobs + FOREST_JOBS; job++)
        job->lease_end_ms = now_ms + FOREST_LEASE_MS;
    forest->lag = LAG_ANY;
    forest->needs_audit = true;
}
