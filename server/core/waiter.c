#include "core/waiter.h"

static void arrive(struct waiter *waiter, const struct waiter_methods *methods, struct core *core,
                   int64_t timeout_us)
{
    *waiter =
        (struct waiter){.methods = methods, .core = core, .timeout = {.serial = ++core->sequence}};
    core->waiters++;
    if (timeout_us > 0)
        heap_set(&core->timeouts, &waiter->timeout, core->now.elapsed.us + timeout_us);
}

void waiter_await_take(struct waiter *waiter, const struct waiter_methods *methods,
                       const struct take *take, int64_t timeout_us)
{
    arrive(waiter, methods, take->queues[0]->core, timeout_us);
    waiter->links = g_malloc(take->queue_count * (sizeof(GList) + sizeof(struct queue *)));
    waiter->take = *take;
    waiter->take.queues = (struct queue **)(waiter->links + take->queue_count);
    waiter->take.queue_count = 0;
    for (size_t i = 0; i < take->queue_count; i++) {
        struct queue *queue = take->queues[i];
        GList *link = &waiter->links[waiter->take.queue_count];

        if (g_queue_peek_tail(&queue->waiters) == waiter)
            continue;
        waiter->take.queues[waiter->take.queue_count++] = queue;
        *link = (GList){.data = waiter};
        g_queue_push_tail_link(&queue->waiters, link);
        queue_review(queue);
    }
}

static void watch(struct waiter *waiter, struct job *job)
{
    struct job_more *more = job_add_more(job);

    if (!more->watchers)
        more->watchers = g_queue_new();
    waiter->job = job;
    waiter->job_link.data = waiter;
    g_queue_push_tail_link(more->watchers, &waiter->job_link);
}

static void stop_watching(struct waiter *waiter)
{
    struct job_more *more = job_more(waiter->job);

    g_queue_unlink(more->watchers, &waiter->job_link);
    if (g_queue_is_empty(more->watchers))
        g_queue_free(g_steal_pointer(&more->watchers));
}

void waiter_await_end(struct waiter *waiter, const struct waiter_methods *methods, struct job *job,
                      int64_t timeout_us)
{
    arrive(waiter, methods, job_queue(job)->core, timeout_us);
    watch(waiter, job);
}

void waiter_retry(struct waiter *waiter)
{
    for (size_t i = 0; waiter->lacks_room && i < waiter->take.queue_count; i++)
        waiters_notify(waiter->take.queues[i]);
    waiter->lacks_room = false;
}

void waiter_leave(struct waiter *waiter)
{
    if (!waiter->core)
        return;
    waiter_retry(waiter); /* for those behind it */
    for (size_t i = 0; i < waiter->take.queue_count; i++) {
        g_queue_unlink(&waiter->take.queues[i]->waiters, &waiter->links[i]);
        queue_review(waiter->take.queues[i]);
    }
    if (waiter->job)
        stop_watching(waiter);
    heap_remove(&waiter->core->timeouts, &waiter->timeout);
    waiter->core->waiters--;
    g_free(waiter->links);
    *waiter = (struct waiter){0};
}

int64_t waiters_first_arrival(const struct queue *queue)
{
    return (int64_t)((struct waiter *)queue->waiters.head->data)->timeout.serial;
}

void waiters_notify(struct queue *queue)
{
    if (queue->waiters.head && !queue->servable_node.place)
        heap_set(&queue->core->servable, &queue->servable_node, waiters_first_arrival(queue));
}

void waiters_begin_fetching(struct queue *queue)
{
    heap_remove(&queue->core->servable, &queue->servable_node);
    if (queue_is_fetching(queue) || ((struct waiter *)queue->waiters.head->data)->lacks_room)
        return;
    queue_use_payloads(queue)->fetching_link.data = queue;
    g_queue_push_tail_link(&queue->core->fetching, &queue->payloads->fetching_link);
}

void waiters_end_fetching(struct core *core)
{
    while (core->fetching.head)
        waiters_notify(g_steal_pointer(&g_queue_pop_head_link(&core->fetching)->data));
}

bool waiters_time_out_step(struct core *core)
{
    if (heap_first_key(&core->timeouts) > core->now.elapsed.us)
        return false;

    struct waiter *waiter = CONTAINER_OF(heap_first(&core->timeouts), struct waiter, timeout);

    waiter->methods->time_out(waiter);
    return true;
}

static struct waiter *first_watcher(struct job *job)
{
    return job_watchers(job) ? job_watchers(job)->head->data : NULL;
}

void waiters_tell_if_ended(struct job *job)
{
    for (struct waiter *waiter; state_has_ended(job->state) && (waiter = first_watcher(job));)
        waiter->methods->tell(waiter, job);
}

void waiters_tell_removed(struct job *job)
{
    for (struct waiter *waiter; (waiter = first_watcher(job));)
        waiter->methods->tell(waiter, NULL);
}

void waiters_move_watchers(struct job *from, struct job *to)
{
    for (struct waiter *waiter; (waiter = first_watcher(from));) {
        stop_watching(waiter);
        watch(waiter, to);
    }
}
