#include "core/job_walk.h"

#include "core/job_order.h"

/* How many of the queue's heaps for a state are to be gone through. */
static size_t parts_of(const struct queue *queue, struct bytes group)
{
    if (!group.data)
        return queue_parts(queue);
    return group.size == 0 ? 2 : 0;
}

/* The first of a named group's subheaps, or NULL. */
static const struct subheap *subheaps_of(const struct queue *queue, struct bytes name)
{
    const struct group *group = name.size > 0 ? group_find(queue->groups, name) : NULL;

    return group ? group->subheaps : NULL;
}

/* The jobs that this one, which is in that part of the queue's heaps, is the first of. */
static const struct heap *rest_behind(const struct job *job, size_t part)
{
    static const struct heap none;
    const struct subheap *subheap =
        job->has_group ? subheap_find(job_group(job)->subheaps, job->state, part % 2) : NULL;

    return subheap && subheap->first == job ? &subheap->rest : &none;
}

/* The first comes last, since freeing it may free its group, and so the rest's heap. */
static void visit_all(struct job *first, const struct heap *rest, job_visit_fn *visit,
                      void *context)
{
    for (size_t i = 0; i < rest->count; i++)
        visit(job_of(rest->entries[i].node), context);
    visit(first, context);
}

void job_walk_each(const struct queue *queue, struct bytes group, unsigned states,
                   job_visit_fn *visit, void *context)
{
    for (const struct subheap *subheap = subheaps_of(queue, group); subheap;
         subheap = subheap->next) {
        if (states >> subheap->state & 1)
            visit_all(subheap->first, &subheap->rest, visit, context);
    }
    for (enum job_state state = 0; state < JOB_STATES; state++) {
        for (size_t part = 0; part < parts_of(queue, group) && states >> state & 1; part++) {
            const struct heap *heap = queue_heap(queue, state, part);

            for (size_t i = 0; i < heap->count; i++) {
                struct job *job = job_of(heap->entries[i].node);

                visit_all(job, rest_behind(job, part), visit, context);
            }
        }
    }
}

static struct job *last_of(struct job *first, const struct heap *rest)
{
    return rest->count > 0 ? job_of(heap_last(rest)) : first;
}

struct job *job_walk_last(const struct queue *queue, struct bytes group, unsigned states)
{
    for (const struct subheap *subheap = subheaps_of(queue, group); subheap;
         subheap = subheap->next) {
        if (states >> subheap->state & 1)
            return last_of(subheap->first, &subheap->rest);
    }
    for (enum job_state state = 0; state < JOB_STATES; state++) {
        for (size_t part = 0; part < parts_of(queue, group) && states >> state & 1; part++) {
            struct job *job = job_of(heap_last(queue_heap(queue, state, part)));

            if (job)
                return last_of(job, rest_behind(job, part));
        }
    }
    return NULL;
}

static void find_next(struct job_walk *walk)
{
    walk->job = NULL;
    for (size_t part = 0; part < QUEUE_MAX_PARTS; part++)
        walk->job = job_earlier(walk->job, job_of(heap_walk_node(&walk->parts[part])));
}

void job_walk_init(struct job_walk *walk, const struct queue *queue, struct bytes group,
                   enum job_state state)
{
    *walk = (struct job_walk){0};
    for (size_t part = 0; part < parts_of(queue, group); part++)
        heap_walk_add(&walk->parts[part], queue_heap(queue, state, part));
    for (const struct subheap *subheap = subheaps_of(queue, group); subheap;
         subheap = subheap->next) {
        size_t part = queue_part(true, subheap->half);

        if (subheap->state == state)
            heap_walk_add_node(&walk->parts[part], queue_heap(queue, state, part),
                               &subheap->first->place);
    }
    find_next(walk);
}

void job_walk_fini(struct job_walk *walk)
{
    for (size_t part = 0; part < QUEUE_MAX_PARTS; part++)
        heap_walk_fini(&walk->parts[part]);
}

void job_walk_step(struct job_walk *walk)
{
    size_t part = queue_part(walk->job->has_group, walk->job->timer_clock);

    heap_walk_step(&walk->parts[part]);
    heap_walk_add(&walk->parts[part], rest_behind(walk->job, part));
    find_next(walk);
}
