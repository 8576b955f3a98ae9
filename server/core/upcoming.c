#include "core/upcoming.h"

#include "core/group_members.h"
#include "core/job_order.h"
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

/* Goes through the first `parts` of a state's heaps together. Returns the job that it stopped at.
 */
static struct job *walk(const struct queue *queue, enum job_state state, size_t parts,
                        struct elapsed until, struct reach *reach, GPtrArray *jobs)
{
    struct heap_walk walks[4];
    struct job *job;

    for (size_t part = 0; part < parts; part++)
        heap_walk_init(&walks[part], queue_heap(queue, state, part));
    for (;;) {
        job = NULL;
        for (size_t part = 0; part < parts; part++)
            job = job_earlier(job, job_of(heap_walk_node(&walks[part])));
        if (!job || instant_on(job_timer(job), ELAPSED, queue->core->now) > until.us ||
            !add(jobs, job, reach))
            break;
        heap_walk_step(&walks[job->timer_clock + (job->has_group ? 2 : 0)]);
    }
    for (size_t part = 0; part < parts; part++)
        heap_walk_fini(&walks[part]);
    return job;
}

static void add_after_first(const struct queue *queue, const struct group *group, size_t count,
                            struct reach *reach, GPtrArray *jobs)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    const struct job *first = turns_first_ready(queue, group);

    if (group->name_bytes)
        group_members_upcoming(group, count, members);
    else
        walk(queue, JOB_READY, 2, (struct elapsed){NEVER_US}, &(struct reach){count, reach->bytes},
             members);
    for (size_t i = 0; i < members->len; i++) {
        struct job *job = members->pdata[i];

        if (job != first && (job->state != JOB_READY || !add(jobs, job, reach)))
            return;
    }
}

/* Each group gives its first job, and then an equal share of the rest. */
static void add_by_turns(const struct queue *queue, struct reach reach, GPtrArray *jobs)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    size_t bytes = reach.bytes;
    struct heap_walk turns;

    heap_walk_init(&turns, &queue->groups->turns);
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
        walk(queue, JOB_READY, 2, (struct elapsed){NEVER_US}, &reach, jobs);
}

struct job *upcoming_delayed(const struct queue *queue, struct elapsed until, struct reach reach,
                             GPtrArray *jobs)
{
    return walk(queue, JOB_DELAYED, queue_parts(queue), until, &reach, jobs);
}
