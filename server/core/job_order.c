#include "core/job_order.h"

static int64_t key_at(const struct job *job, struct now now)
{
    int64_t timer_us = instant_on(job_timer(job), WALL, now);

    return job->state == JOB_READY ? job_ready_key(job, timer_us) : timer_us;
}

struct job *job_earlier(struct job *a, struct job *b)
{
    if (!a || !b)
        return a ? a : b;

    struct now now = job_queue(a)->core->now;
    struct heap_entry a_entry = {key_at(a, now), &a->place};
    struct heap_entry b_entry = {key_at(b, now), &b->place};

    return heap_comes_before(&a_entry, &b_entry) ? a : b;
}
