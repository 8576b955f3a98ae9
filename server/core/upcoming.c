#include "core/upcoming.h"

#include "core/job_walk.h"
#include "core/turns.h"

/* False, with nothing added, once the reach is used up. */
static bool add(GPtrArray *jobs, struct job *job, struct reach *reach)
{
    if (reach->jobs == 0 || (jobs->len > 0 && job->payload_bytes > reach->bytes))
        return false;
    reach->jobs--;
    reach->bytes -= MIN(reach->bytes, job->payload_bytes);
    g_ptr_array_add(jobs, job);
    return true;
}

/* Adds a state's jobs in order, and returns the one that it stopped at. */
static struct job *add_in_order(const struct queue *queue, enum job_state state,
                                struct elapsed until, struct reach *reach, GPtrArray *jobs)
{
    struct job_walk walk;

    job_walk_init(&walk, queue, NO_BYTES, state);
    while (walk.job && instant_on(job_timer(walk.job), ELAPSED, queue->core->now) <= until.us &&
           add(jobs, walk.job, reach))
        job_walk_step(&walk);
    job_walk_fini(&walk);
    return walk.job;
}

/* Looks at `count` of the group's ready jobs. */
static void add_after_first(const struct queue *queue, const struct group *group, size_t count,
                            struct reach *reach, GPtrArray *jobs)
{
    const struct job *first = turns_first_ready(queue, group);
    struct job_walk walk;

    job_walk_init(&walk, queue, group_name(group), JOB_READY);
    for (; count > 0 && walk.job && (walk.job == first || add(jobs, walk.job, reach)); count--)
        job_walk_step(&walk);
    job_walk_fini(&walk);
}

/* Each group gives its first job, and then an equal share of the rest. */
static void add_by_turns(const struct queue *queue, struct reach reach, GPtrArray *jobs)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    size_t bytes = reach.bytes;
    struct heap_walk turns = {0};

    heap_walk_add(&turns, &queue->groups->turns);
    for (struct heap_node *turn; (turn = heap_walk_node(&turns)); heap_walk_step(&turns)) {
        struct group *group = CONTAINER_OF(turn, struct group, turn);

        if (!add(jobs, turns_first_ready(queue, group), &reach))
            break;
        g_ptr_array_add(groups, group);
    }
    heap_walk_fini(&turns);

    /* Or the first group's share would use up all the bytes. */
    if (groups->len > 0)
        reach.jobs = MIN(reach.jobs, reach.bytes * groups->len / MAX(bytes - reach.bytes, 1));
    for (size_t i = 0; i < groups->len && reach.jobs > 0; i++)
        add_after_first(queue, groups->pdata[i], 2 + (reach.jobs - 1) / (groups->len - i), &reach,
                        jobs);
}

void upcoming_ready(const struct queue *queue, struct reach reach, GPtrArray *jobs)
{
    if (queue->groups)
        add_by_turns(queue, reach, jobs);
    else
        add_in_order(queue, JOB_READY, (struct elapsed){NEVER_US}, &reach, jobs);
}

struct job *upcoming_delayed(const struct queue *queue, struct elapsed until, struct reach reach,
                             GPtrArray *jobs)
{
    return add_in_order(queue, JOB_DELAYED, until, &reach, jobs);
}
