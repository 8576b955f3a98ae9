#include "core/read_ahead.h"

#include "core/payloads.h"
#include "core/upcoming.h"

#define HORIZON_US SECONDS(1)
#define LEAST_GAP_US MILLISECONDS(10) /* between two looks at one queue */

enum {
    LEAST_WINDOW = 4,
    MOST_WINDOW = 2048, /* a job with more than these before it is not needed soon */
    SLICE_JOBS = 2048
};

static struct reach reach_of(const struct core *core, size_t jobs)
{
    return (struct reach){jobs,
                          core->payloads->limit > 0 ? (size_t)core->payloads->limit / 4 : 16 * MIB};
}

static int64_t due_us(const struct job *job)
{
    return instant_on(job_timer(job), ELAPSED, job_queue(job)->core->now);
}

static void look_by(struct queue *queue, int64_t elapsed_us)
{
    struct heap *looks = &queue->core->looks;
    struct heap_node *node = &queue->payloads->look_node;

    elapsed_us = MAX(elapsed_us, queue->core->now.elapsed.us + LEAST_GAP_US);
    if (!node->place || elapsed_us < heap_key(looks, node))
        heap_set(looks, node, elapsed_us);
}

void read_ahead_note_job(struct job *job)
{
    struct queue *queue = job_queue(job);
    bool is_delayed = job->state == JOB_DELAYED && !job_is_held(job);
    bool is_next = job->state == JOB_READY && queue_count(queue, JOB_READY) <= MOST_WINDOW;
    bool is_near = is_delayed && due_us(job) - HORIZON_US <= queue->core->now.elapsed.us;

    payload_expect(job, is_next || is_near);
    if (is_delayed && !(is_near && job_payload(job).data))
        look_by(queue, due_us(job) - HORIZON_US);
}

static void fetch(const GPtrArray *jobs, struct reach reach)
{
    for (size_t i = 0; i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];

        if (job->payload_is_apart && job->payload_bytes <= reach.bytes) {
            payload_want(job);
            payload_expect(job, true);
        }
    }
}

/* The window doubles while half of it is used up within the horizon, and otherwise halves. */
void read_ahead_note_take(struct queue *queue, const struct job *next)
{
    struct queue_payloads *own = queue->payloads;
    struct elapsed now = queue->core->now.elapsed;

    if (next && next->payload_is_apart && !job_held_payload(next))
        own->takes_left /= 4; /* the last guess is out of date */
    if (own->takes_left-- > 0)
        return;

    uint32_t window = now.us - own->refilled_at.us < HORIZON_US ? 2 * own->window : own->window / 2;
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();

    own->window = CLAMP(window, LEAST_WINDOW, MOST_WINDOW);
    own->refilled_at = now;
    upcoming_ready(queue, reach_of(queue->core, own->window), jobs);
    fetch(jobs, reach_of(queue->core, own->window));
    own->takes_left = jobs->len / 2;
}

/* Returns how many jobs it looked at. Those that will join a backlog are left to the takes. */
static size_t look(struct queue *queue)
{
    struct core *core = queue->core;
    struct elapsed until = {core->now.elapsed.us + HORIZON_US};
    struct reach reach =
        reach_of(core, queue_count(queue, JOB_READY) < MOST_WINDOW ? MOST_WINDOW : 0);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    const struct job *next = upcoming_delayed(queue, until, reach, jobs);

    fetch(jobs, reach);
    heap_remove(&core->looks, &queue->payloads->look_node);
    if (next && due_us(next) <= until.us && jobs->len > 0)
        look_by(queue, due_us(jobs->pdata[jobs->len / 2]));
    else if (next && !job_is_held(next))
        look_by(queue, MAX(due_us(next), until.us + HORIZON_US / 4) - HORIZON_US);
    return jobs->len;
}

void read_ahead_slice(struct core *core)
{
    for (size_t jobs = 0; jobs < SLICE_JOBS && heap_first_key(&core->looks) <= core->now.elapsed.us;
         jobs += LEAST_WINDOW)
        jobs +=
            look(CONTAINER_OF(heap_first(&core->looks), struct queue_payloads, look_node)->queue);
}
