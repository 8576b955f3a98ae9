#include "core/timers.h"

#include "core/apply.h"
#include "core/family_edits.h"
#include "core/group_review.h"
#include "core/job_pause.h"
#include "core/periodic_index.h"
#include "core/read_ahead.h"
#include "core/rescan.h"
#include "core/state_heaps.h"
#include "core/take.h"
#include "core/waiter.h"

enum {
    QUEUE_SLICE_STEPS = 256,
    CORE_SLICE_STEPS = 1024,
    BEHIND_SLICE_STEPS = 256, /* short, as another queue's delivery takes several turns */
    SERVE_SLICE_STEPS = 512,
    PUT_OFF_QUEUES = 4096 /* in a turn */
};

enum event_kind {
    EVENT_LAPSE,
    EVENT_ALARM,
    EVENT_PROMOTION,
    EVENT_DISCARD,
    EVENT_REOPENING,
    EVENT_RESUMPTION,
    EVENT_GROUP_TIMER
};

struct event {
    enum event_kind kind;
    struct instant at;
    struct heap_node *node;
};

/* The next thing to happen on each clock. */
struct outlook {
    struct event next[CLOCKS];
};

static void consider(struct outlook *outlook, enum event_kind kind, const struct heap *heap,
                     enum clock clock, int64_t after_us)
{
    if (heap->count == 0 || after_us == UNSET)
        return;

    struct event *next = &outlook->next[clock];
    int64_t at_us = heap_first_key(heap) + after_us;

    /* Jobs that fall due together do so in order, since that is how their groups line up. */
    if (at_us < next->at.us || (at_us == next->at.us && kind == next->kind &&
                                heap_first(heap)->serial < next->node->serial))
        *next = (struct event){kind, {at_us, clock}, heap_first(heap)};
}

static struct outlook look_ahead(const struct queue *queue, bool discards)
{
    struct outlook outlook = {
        {{EVENT_REOPENING, take_reopens_at(queue), NULL}, {.at = {NEVER_US, WALL}}}};
    int64_t paused_until_us = queue_setting(queue, QUEUE_PAUSED_UNTIL);

    if (paused_until_us != UNSET && paused_until_us < outlook.next[ELAPSED].at.us)
        outlook.next[ELAPSED] = (struct event){EVENT_RESUMPTION, {paused_until_us, ELAPSED}, NULL};
    for (size_t part = 0; part < queue_parts(queue); part += 2)
        consider(&outlook, EVENT_LAPSE, queue_heap(queue, JOB_LEASED, part), ELAPSED, 0);
    for (enum clock clock = 0; clock < CLOCKS; clock++)
        consider(&outlook, EVENT_ALARM, &queue->alarms[clock], clock, 0);
    for (size_t part = 0; part < queue_parts(queue); part++)
        consider(&outlook, EVENT_PROMOTION, queue_heap(queue, JOB_DELAYED, part), part % 2, 0);
    if (queue->groups)
        consider(&outlook, EVENT_GROUP_TIMER, &queue->groups->timers, ELAPSED, 0);
    for (enum job_state state = JOB_DEAD; discards && state < JOB_STATES; state++) {
        for (size_t part = 0; part < queue_parts(queue) && queue_count(queue, state) > 0; part++)
            consider(&outlook, EVENT_DISCARD, queue_heap(queue, state, part), ELAPSED,
                     state_heaps_stay_us(queue, state, part % 2));
    }
    return outlook;
}

/* The earlier of the two, if it has come. */
static const struct event *due_event(const struct outlook *outlook, struct now now)
{
    const struct event *elapsed = &outlook->next[ELAPSED];
    const struct event *wall = &outlook->next[WALL];

    if (wall->at.us > now.wall.us)
        return elapsed->at.us <= now.elapsed.us ? elapsed : NULL;
    return elapsed->at.us <= instant_on(wall->at, ELAPSED, now) ? elapsed : wall;
}

static void end_lease(struct queue *queue, struct job *job)
{
    struct core *core = queue->core;

    /* The worker has not even been told yet. */
    if (job_lease(job)->batch > core->committed)
        state_heaps_set_lease_end(job, core->now.elapsed.us + job_lease(job)->lease.length_us);
    else
        run_lapse(job, run_time_at(queue, job_timer(job)));
}

static struct job *job_of_alarm(struct heap_node *node, enum clock clock)
{
    return CONTAINER_OF(node - clock, struct job_more, alarms)->job;
}

/* Whether the alarm is for a retry that comes after all, which changes no more than coming due. */
static bool only_promotes(const struct job *job, struct instant alarm)
{
    struct status status = job_status(job);

    return instant_equal(alarm, job_overruled_timer(job)) &&
           !instant_equal(alarm, job_late_at(job, &status));
}

static void ring(struct job *job, struct instant alarm)
{
    if (only_promotes(job, alarm))
        state_heaps_update(job);
    else if (job_marks(job) && instant_equal(alarm, job_marks(job)->paused_until))
        job_pause_end(job);
    else
        run_alarm(job, alarm);
}

static void resume(struct queue *queue)
{
    struct queue_settings settings = *queue->settings;

    settings_resume(&settings);
    change_settings(queue, &settings);
}

static void handle(struct queue *queue, const struct event *event)
{
    /* What this event brings about cannot have happened before it. */
    queue->current_at = run_time_at(queue, event->at).elapsed;
    switch (event->kind) {
    case EVENT_LAPSE:
        end_lease(queue, job_of(event->node));
        break;
    case EVENT_ALARM:
        ring(job_of_alarm(event->node, event->at.clock), event->at);
        break;
    case EVENT_PROMOTION:
        state_heaps_update(job_of(event->node));
        break;
    case EVENT_DISCARD:
        change_remove(job_of(event->node));
        break;
    case EVENT_REOPENING:
        rate_window_forget(
            &queue->deliveries,
            (struct elapsed){event->at.us - rate_span_us(queue_setting(queue, QUEUE_RATE))});
        break;
    case EVENT_RESUMPTION:
        resume(queue);
        break;
    case EVENT_GROUP_TIMER:
        group_review_on_timer(queue);
        break;
    }
}

static void join_behind(struct queue *queue, bool at_front)
{
    if (queue->behind_link.data)
        g_queue_unlink(&queue->core->behind, &queue->behind_link);
    queue->behind_link.data = queue;
    (at_front ? g_queue_push_head_link : g_queue_push_tail_link)(&queue->core->behind,
                                                                 &queue->behind_link);
    for (enum clock clock = 0; clock < CLOCKS; clock++)
        queue_set_deadline(queue, clock, NEVER_US);
}

static void become_current(struct queue *queue, const struct outlook *outlook)
{
    if (queue->behind_link.data)
        g_queue_unlink(&queue->core->behind, &queue->behind_link);
    queue->behind_link.data = NULL;
    for (enum clock clock = 0; clock < CLOCKS; clock++)
        queue_set_deadline(queue, clock, outlook->next[clock].at.us);
    queue->current_at = queue->core->now.elapsed;
    turns_end_if_unused(queue);
    waiters_notify(queue);
}

/* Does one thing, or finds that there is none and returns false. */
static bool step(struct queue *queue)
{
    if (queue->sweep) {
        apply_sweep_step(queue);
        return true;
    }
    if (rescan_step(queue, WALL) || group_review_step(queue) || family_review_step(queue))
        return true;

    struct outlook outlook = look_ahead(queue, true);
    const struct event *event = due_event(&outlook, queue->core->now);

    if (event)
        handle(queue, event);
    else
        become_current(queue, &outlook);
    return event != NULL;
}

/* Returns how many steps it took. A queue that is still behind goes to the back of the line. */
static size_t slice(struct queue *queue)
{
    size_t steps = 0;

    queue->is_put_off = false;
    while (steps < QUEUE_SLICE_STEPS && core_has_room(queue->core)) {
        steps++;
        queue->core->steps++;
        if (!step(queue))
            return steps;
    }
    join_behind(queue, false);
    return steps;
}

/* Queues whose deadline has come go before those that have had a slice already. */
static struct queue *next_due_queue(struct core *core)
{
    for (enum clock clock = 0; clock < CLOCKS; clock++) {
        if (heap_first_key(&core->deadlines[clock]) <= now_on(core->now, clock))
            return CONTAINER_OF(heap_first(&core->deadlines[clock]) - clock, struct queue,
                                deadline_nodes);
    }
    return NULL;
}

/*
 * More is due than a turn can do, perhaps in very many queues. These are put off untouched, so that
 * one that falls due later need not wait for them all. Those with a waiter go first, the latest
 * first.
 */
static void put_off_due_queues(struct core *core)
{
    struct queue *queue;

    for (size_t i = 0; i < PUT_OFF_QUEUES && (queue = next_due_queue(core)); i++) {
        join_behind(queue, queue->waiters.length > 0);
        queue->is_put_off = true;
    }
}

/* A queue that is behind drops out here, and is servable again when it has caught up. */
static void serve_step(struct core *core)
{
    struct queue *queue = CONTAINER_OF(heap_first(&core->servable), struct queue, servable_node);
    struct waiter *waiter = g_queue_peek_head(&queue->waiters);

    if (waiter && !queue_is_current(queue))
        queue_expect(queue, instant_of(core->now.elapsed));
    if (!waiter || !take_is_possible(queue))
        heap_remove(&core->servable, &queue->servable_node);
    else if (heap_first_key(&core->servable) != waiters_first_arrival(queue))
        heap_set(&core->servable, &queue->servable_node, waiters_first_arrival(queue));
    else if (!waiter->methods->serve(waiter))
        waiters_begin_fetching(queue);
}

static void serve_slice(struct core *core)
{
    for (size_t i = 0; i < SERVE_SLICE_STEPS && core->servable.count > 0 && core_has_room(core);
         i++)
        serve_step(core);
}

void timers_release_children(struct core *core)
{
    for (; core->released.head && core->release_steps > 0; core->release_steps--)
        apply_release_step(core);
}

/* From the top down, or a parent would run once its optional children had gone. */
static void cancel_children(struct core *core)
{
    for (size_t i = 0; i < BEHIND_SLICE_STEPS && core->cancelled.head && core_has_room(core); i++) {
        const struct family *family = core->cancelled.head->data;
        struct job *child = family_child(family, family->children->len - 1);

        if (queue_is_current(job_queue(child)))
            family_cancel(child);
        else
            step(job_queue(child));
    }
}

void timers_catch_up_core(struct core *core)
{
    size_t steps = 0;

    timers_release_children(core);
    core->release_steps = QUEUE_SLICE_STEPS;
    cancel_children(core);
    for (struct queue *queue;
         steps < CORE_SLICE_STEPS && core_has_room(core) && (queue = next_due_queue(core));)
        steps += slice(queue);
    if (steps >= CORE_SLICE_STEPS)
        put_off_due_queues(core);
    for (steps = 0; steps < BEHIND_SLICE_STEPS && core_has_room(core) && core->behind.head;)
        steps += slice(core->behind.head->data);

    /* A sweep logs nothing, and compaction cannot make room until it has ended. */
    for (steps = 0; steps < BEHIND_SLICE_STEPS && !core_has_room(core) && core->sweeps.head;
         steps++)
        apply_sweep_step(core->sweeps.head->data);
    serve_slice(core);
    read_ahead_slice(core);
    for (steps = 0; steps < CORE_SLICE_STEPS && waiters_time_out_step(core);)
        steps++;
    for (steps = 0; steps < QUEUE_SLICE_STEPS && queue_forget_at_us(core) <= core->now.elapsed.us;
         steps++)
        queue_free(core->idle.head->data);
}

bool timers_catch_up_queue(struct queue *queue)
{
    timers_release_children(queue->core);
    if (!queue_is_current(queue) && (!queue->behind_link.data || queue->is_put_off))
        slice(queue);
    if (queue->servable_node.place)
        serve_slice(queue->core);
    if (!queue_is_current(queue) || queue->servable_node.place || queue_is_fetching(queue))
        return false;
    queue->current_at = queue->core->now.elapsed;
    return true;
}

void timers_catch_up_in_transaction(struct queue *queue, size_t *steps_left)
{
    while (*steps_left > 0 && (core_can_log(queue->core) || !regroup_may_log(queue)) &&
           group_review_step(queue))
        --*steps_left;
    for (;;) {
        while (core_can_log(queue->core) && family_review_step(queue))
            continue;
        if (queue->reviews.head)
            return;

        struct outlook outlook = look_ahead(queue, *steps_left > 0);
        const struct event *event = due_event(&outlook, queue->core->now);

        if (!event) {
            become_current(queue, &outlook);
            if (queue->groups && queue->groups->phase)
                queue_expect(queue, instant_of(queue->core->now.elapsed));
            return;
        }
        if (event->kind == EVENT_DISCARD && !core_can_log(queue->core)) {
            *steps_left = 0;
            continue;
        }
        if (event->kind == EVENT_ALARM && !core_can_log(queue->core))
            return;
        *steps_left -= event->kind == EVENT_DISCARD;
        handle(queue, event);
    }
}

static gboolean review_zones(void *name, void *queue, void *unused)
{
    (void)name;
    (void)unused;
    for (struct job *job = periodic_index_after(queue, bytes_of("")); job;
         job = periodic_index_after(queue, job_stored_id(job))) {
        if (job->lacks_zone) {
            state_heaps_remove(job);
            state_heaps_add(job);
        }
    }
    return false;
}

void timers_review_zones(struct core *core)
{
    g_tree_foreach(core->queue_names, review_zones, NULL);
}

bool timers_promote_step(struct queue *queue)
{
    for (enum clock clock = 0; clock < CLOCKS; clock++) {
        const struct heap *alarms = &queue->alarms[clock];

        if (rescan_step(queue, clock))
            return true;
        if (heap_first_key(alarms) <= now_on(queue->core->now, clock) &&
            only_promotes(job_of_alarm(heap_first(alarms), clock),
                          (struct instant){heap_first_key(alarms), clock})) {
            state_heaps_update(job_of_alarm(heap_first(alarms), clock));
            return true;
        }
    }
    for (size_t part = 0; part < queue_parts(queue); part++) {
        const struct heap *delayed = queue_heap(queue, JOB_DELAYED, part);

        if (heap_first_key(delayed) <= now_on(queue->core->now, part % 2)) {
            state_heaps_update(job_of(heap_first(delayed)));
            return true;
        }
    }
    return false;
}

static int64_t remaining_us(int64_t deadline_us, int64_t now_us)
{
    return deadline_us == NEVER_US ? NEVER_US : MAX(deadline_us - now_us, 0);
}

int64_t timers_wait_us(const struct core *core)
{
    int64_t elapsed_us = MIN(heap_first_key(&core->timeouts), queue_forget_at_us(core));
    int64_t wall_us = NEVER_US;

    elapsed_us = MIN(elapsed_us, heap_first_key(&core->looks));
    if (core->sweeps.head || core->released.head)
        return 0;
    if (core_has_room(core)) {
        if (core->behind.head || core->cancelled.head || core->servable.count > 0)
            return 0;
        elapsed_us = MIN(elapsed_us, heap_first_key(&core->deadlines[ELAPSED]));
        wall_us = heap_first_key(&core->deadlines[WALL]);
    }
    return MIN(remaining_us(elapsed_us, core->now.elapsed.us),
               remaining_us(wall_us, core->now.wall.us));
}
