#include "core/group_members.h"

#include "core/job_order.h"

enum {
    ARITY = 4
};

static struct job_list *list_of(const struct job *job)
{
    return &job_group(job)->lists[state_is_waiting(job->state) ? job->timer_clock : LIST_OF_OTHERS];
}

static void put(struct job_list *list, size_t index, struct job *job)
{
    *(list->capacity ? &list->jobs[index] : &list->only) = job;
    job_membership(job)->index = (uint32_t)index;
}

static size_t first_child(const struct job_list *list, size_t first)
{
    size_t best = first;

    for (size_t i = first + 1; i < MIN(first + ARITY, list->count); i++) {
        if (job_comes_before(list->jobs[i], list->jobs[best]))
            best = i;
    }
    return best;
}

/* Puts the job where it belongs, starting from a hole at `index`. */
static void sift(struct job_list *list, size_t index, struct job *job)
{
    while (index > 0 && job_comes_before(job, list->jobs[(index - 1) / ARITY])) {
        put(list, index, list->jobs[(index - 1) / ARITY]);
        index = (index - 1) / ARITY;
    }
    for (size_t first; (first = index * ARITY + 1) < list->count;) {
        size_t child = first_child(list, first);

        if (!job_comes_before(list->jobs[child], job))
            break;
        put(list, index, list->jobs[child]);
        index = child;
    }
    put(list, index, job);
}

static void resize(struct job_list *list, uint32_t capacity)
{
    struct job *first = job_list_at(list, 0);

    list->jobs = g_renew(struct job *, list->capacity ? list->jobs : NULL, capacity);
    list->capacity = capacity;
    *(capacity ? &list->jobs[0] : &list->only) = first;
}

void group_members_add(struct job *job)
{
    struct job_list *list = list_of(job);

    if (list->count == MAX(list->capacity, 1))
        resize(list, list->count + list->count / 8 + 2);
    job_group(job)->counts[job->state]++;
    (state_is_waiting(job->state) ? sift : put)(list, list->count++, job);
}

void group_members_remove(struct job *job)
{
    struct job_list *list = list_of(job);
    size_t index = job_membership(job)->index;

    job_group(job)->counts[job->state]--;
    if (index < --list->count)
        (state_is_waiting(job->state) ? sift : put)(list, index, list->jobs[list->count]);
    if (list->capacity > 0 && list->count <= list->capacity / 4)
        resize(list, list->count <= 1 ? 0 : list->capacity / 2);
}

static struct job *first_of(const struct job_list *list)
{
    return list->count > 0 ? job_list_at(list, 0) : NULL;
}

struct job *group_members_first(const struct group *group)
{
    return job_earlier(first_of(&group->lists[ELAPSED]), first_of(&group->lists[WALL]));
}

struct candidate {
    struct job *job;
    struct heap_node node;
};

/* The jobs that may come next, by the keys that job_earlier compares, each worked out once. */
struct frontier {
    struct heap ready;
    struct heap delayed;
    struct candidate *unused;
};

static void add_range(struct frontier *frontier, const struct job_list *list, size_t first,
                      size_t end)
{
    for (size_t i = first; i < MIN(end, list->count); i++) {
        struct job *job = job_list_at(list, i);
        int64_t timer_us = instant_on(job_timer(job), WALL, job_queue(job)->core->now);
        struct candidate *candidate = frontier->unused++;

        *candidate = (struct candidate){job, {.serial = job->place.serial}};
        if (job->state == JOB_READY)
            heap_set(&frontier->ready, &candidate->node, job_ready_key(job, timer_us));
        else
            heap_set(&frontier->delayed, &candidate->node, timer_us);
    }
}

void group_members_upcoming(const struct group *group, size_t count, GPtrArray *jobs)
{
    count = MIN(count, (size_t)group->lists[ELAPSED].count + group->lists[WALL].count);

    g_autofree struct candidate *candidates = g_new(struct candidate, CLOCKS + count * ARITY);
    struct frontier frontier = {.unused = candidates};

    add_range(&frontier, &group->lists[ELAPSED], 0, 1);
    add_range(&frontier, &group->lists[WALL], 0, 1);
    for (; count > 0; count--) {
        struct heap *heap = frontier.ready.count > 0 ? &frontier.ready : &frontier.delayed;
        struct candidate *next = CONTAINER_OF(heap_first(heap), struct candidate, node);
        size_t children = (size_t)job_membership(next->job)->index * ARITY + 1;

        g_ptr_array_add(jobs, next->job);
        heap_remove(heap, &next->node);
        add_range(&frontier, list_of(next->job), children, children + ARITY);
    }
    heap_fini(&frontier.ready);
    heap_fini(&frontier.delayed);
}

bool group_members_search(const struct group *group, unsigned states, uint64_t *cursor,
                          struct job **job)
{
    size_t wanted = 0;
    size_t all = 0;

    for (enum job_state state = 0; state < JOB_STATES; state++) {
        wanted += states >> state & 1 ? group->counts[state] : 0;
        all += group->counts[state];
    }
    if (wanted == 0)
        return false;
    if (*cursor == 0 || *cursor > all)
        *cursor = all;

    const struct job_list *list = group->lists;
    size_t index = *cursor - 1;

    for (; index >= list->count; list++)
        index -= list->count;
    *job = job_list_at(list, index);
    if (!(states >> (*job)->state & 1)) {
        *job = NULL;
        --*cursor;
    }
    return true;
}
