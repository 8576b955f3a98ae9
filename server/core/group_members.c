#include "core/group_members.h"

void group_members_add(struct job *job, size_t half, int64_t key)
{
    struct queue *queue = job_queue(job);
    struct heap *firsts = &queue->groups->heaps[job->state][half];
    struct subheap *subheap = group_subheap(job_group(job), job->state, half);

    queue->groups->jobs[job->state]++;
    if (!subheap) {
        group_add_subheap(job_group(job), queue->core, job, job->state, half);
        heap_set(firsts, &job->place, key);
        return;
    }

    struct heap_entry first = {heap_key(firsts, &subheap->first->place), &subheap->first->place};

    if (heap_comes_before(&first, &(struct heap_entry){key, &job->place})) {
        heap_set(&subheap->rest, &job->place, key);
        return;
    }
    heap_replace(firsts, first.node, &job->place, key);
    heap_set(&subheap->rest, first.node, first.key);
    subheap->first = job;
}

void group_members_remove(struct job *job, size_t half)
{
    struct queue *queue = job_queue(job);
    struct heap *firsts = &queue->groups->heaps[job->state][half];
    struct subheap *subheap = group_subheap(job_group(job), job->state, half);

    queue->groups->jobs[job->state]--;
    if (job != subheap->first) {
        heap_remove(&subheap->rest, &job->place);
    } else if (subheap->rest.count == 0) {
        heap_remove(firsts, &job->place);
        group_remove_subheap(job_group(job), queue->core, subheap);
    } else {
        struct heap_entry next = subheap->rest.entries[0];

        heap_remove(&subheap->rest, next.node);
        heap_replace(firsts, &job->place, next.node, next.key);
        subheap->first = job_of(next.node);
    }
}
