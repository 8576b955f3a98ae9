#include "core/job_order.h"

static bool comes_before(const struct job *a, int64_t a_us, const struct job *b, int64_t b_us)
{
    if (a->state != b->state)
        return a->state == JOB_READY;

    int64_t a_key = a->state == JOB_READY ? job_ready_key(a, a_us) : a_us;
    int64_t b_key = a->state == JOB_READY ? job_ready_key(b, b_us) : b_us;

    return a_key != b_key ? a_key < b_key : a->place.serial < b->place.serial;
}

bool job_comes_before(const struct job *a, const struct job *b)
{
    return comes_before(a, a->timer_us, b, b->timer_us);
}

struct job *job_earlier(struct job *a, struct job *b)
{
    if (!a || !b)
        return a ? a : b;

    struct now now = job_queue(a)->core->now;

    return comes_before(a, instant_on(job_timer(a), WALL, now), b,
                        instant_on(job_timer(b), WALL, now))
               ? a
               : b;
}
