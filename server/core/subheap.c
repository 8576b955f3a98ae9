#include "core/subheap.h"

#include "core/queue.h"

static void link_new(struct subheap **list, struct job *first, size_t half, struct core *core)
{
    struct subheap *subheap = g_new(struct subheap, 1);

    *subheap = (struct subheap){
        .next = *list, .first = first, .state = first->state, .half = (uint8_t)half};
    *list = subheap;
    core->memory_bytes += SUBHEAP_BYTES;
}

static void unlink_and_free(struct subheap **list, struct subheap *subheap, struct core *core)
{
    while (*list != subheap)
        list = &(*list)->next;
    *list = subheap->next;
    core->memory_bytes -= SUBHEAP_BYTES;
    heap_fini(&subheap->rest);
    g_free(subheap);
}

void subheaps_free(struct subheap *list, struct core *core)
{
    while (list)
        unlink_and_free(&list, list, core);
}

void subheap_add(struct job *job, size_t half, int64_t key)
{
    struct queue *queue = job_queue(job);
    struct heap *firsts = &queue->groups->heaps[job->state][half];
    struct subheap *subheap = subheap_find(job_group(job)->subheaps, job->state, half);

    queue->groups->jobs[job->state]++;
    if (!subheap) {
        link_new(&job_group(job)->subheaps, job, half, queue->core);
        heap_set(firsts, &job->place, key);
        return;
    }

    struct heap_entry first = {heap_key(firsts, &subheap->first->place), &subheap->first->place};

    if (heap_comes_before(&first, &(struct heap_entry){key, &job->place})) {
        heap_add_tightly(&subheap->rest, &job->place, key);
        return;
    }
    heap_replace(firsts, first.node, &job->place, key);
    heap_add_tightly(&subheap->rest, first.node, first.key);
    subheap->first = job;
}

void subheap_remove(struct job *job, size_t half)
{
    struct queue *queue = job_queue(job);
    struct heap *firsts = &queue->groups->heaps[job->state][half];
    struct subheap *subheap = subheap_find(job_group(job)->subheaps, job->state, half);

    queue->groups->jobs[job->state]--;
    if (job != subheap->first) {
        heap_remove(&subheap->rest, &job->place);
    } else if (subheap->rest.count == 0) {
        heap_remove(firsts, &job->place);
        unlink_and_free(&job_group(job)->subheaps, subheap, queue->core);
    } else {
        struct heap_entry next = subheap->rest.entries[0];

        heap_remove(&subheap->rest, next.node);
        heap_replace(firsts, &job->place, next.node, next.key);
        subheap->first = job_of(next.node);
    }
}
