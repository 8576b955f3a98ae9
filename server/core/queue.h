/* A queue: its settings, its index of jobs, and its place in the core. */
#pragma once

#include "core/job_status.h"
#include "core/rate.h"

#define QUEUE_IDLE_US HOURS(1)

enum {
    QUEUE_MAX_PARTS = 4 /* see queue_parts */
};

enum sweep_kind {
    SWEEP_NONE,
    SWEEP_PURGE,
    SWEEP_RETRY,
    SWEEP_DELETE
};

/* A change to many jobs, which is logged as one record and carried out in slices. */
struct sweep {
    enum sweep_kind kind;
    unsigned states; /* bit n is the job state n */
    struct now at;
    struct bytes group; /* absent for all groups */
    uint64_t cursor;    /* among the groups, once the jobs are gone */
    GList link;
};

#define ALL_STATES ((1u << JOB_STATES) - 1)

/*
 * A search of the ready jobs for those that are not due, after the clock was set back. It keeps its
 * place by index, so it starts again if anything else adds or removes a ready job.
 */
struct __attribute__((packed, aligned(4))) rescan {
    int64_t latest_us; /* no ready job's timer is later than this */
    int64_t target_us; /* what the search under way compares with */
    uint32_t cursor;   /* how many are still to be looked at; 0 until it starts */
};

/* What a queue has once one of its jobs has a payload apart. */
struct queue_payloads {
    struct queue *queue;
    int64_t cold;
    struct heap_node look_node; /* when to look for jobs that are about to fall due */
    GList fetching_link;        /* its data is NULL unless a waiter waits for a read */
    struct elapsed refilled_at; /* these three are for reading ahead of takes */
    uint32_t window;
    uint32_t takes_left;
};

/* Jobs that have failed and will run again, the latest to change first. A GList would cost more. */
struct failing_jobs {
    struct job *newest;
    uint32_t length;
};

struct queue {
    struct table_node link;
    struct core *core;
    struct bytes name;
    const struct queue_settings *settings;
    struct groups *groups;           /* NULL unless it uses them */
    struct queue_payloads *payloads; /* NULL until it has a payload apart */
    uint32_t record_batch;           /* as a job's, for the record of its settings */
    bool is_put_off;                 /* it is behind, and has not had a slice yet */
    bool kept; /* false if it exists only for its waiters, or has been deleted */

    struct table jobs;
    uint64_t highest_serial; /* that it has ever held */
    struct profile plain;
    GTree *periodic_jobs; /* NULL until it has a periodic job */

    /*
     * The jobs that name no group. The two halves divide waiting jobs by their timer's clock, and
     * done and expired ones by whose KEEP holds.
     */
    struct heap heaps[JOB_STATES][2];
    struct heap alarms[CLOCKS];
    struct failing_jobs failing;
    GQueue reviews; /* families whose parent has news */
    struct rescan rescans[CLOCKS];
    struct sweep *sweep; /* NULL unless one is under way */
    struct rate_window deliveries;

    int64_t deadline_us[CLOCKS]; /* nothing happens before this; it may well be early */
    struct heap_node deadline_nodes[CLOCKS];
    struct elapsed current_at; /* how far it is known to have caught up */
    GList behind_link;         /* each link's data is NULL while it is in no list */
    GList idle_link;
    struct elapsed forget_at;

    GQueue waiters;
    struct heap_node servable_node;
    uint32_t serial_like_ids; /* jobs whose given id could also be one that the server makes */
    uint64_t served;          /* the core's sequence at its latest delivery */
    int64_t totals[TOTALS];
};

table_hash_fn queue_hash;

struct queue *queue_find(const struct core *core, struct bytes name);

/* The first in the order of names, from this one on. NULL if there is none. */
struct queue *queue_at_or_after(const struct core *core, struct bytes name);

/* Finds the queue or makes it. A new one goes away again unless it gets a job, setting or waiter.
 */
struct queue *queue_open(struct core *core, struct bytes name);

/* What a queue with that name takes, without its jobs. */
int64_t queue_memory_bytes(struct bytes name);

/* Frees its jobs too, and logs nothing. */
void queue_free(struct queue *queue);

/* Whether the queue holds one of the places that max-queues allows, and cannot be forgotten. */
bool queue_holds_a_place(const struct queue *queue);

/* How many more queues could hold a place, if idle ones were forgotten. May be negative. */
int64_t queue_places_left(const struct core *core, int64_t max_queues);

/* Forgets idle queues until one more would be within max-queues. */
void queue_make_place(struct core *core, int64_t max_queues);

/* When the first of the idle queues is to be forgotten. Past the memory limit, that is overdue. */
int64_t queue_forget_at_us(const struct core *core);

void queue_set_kept(struct queue *queue, bool kept);

/* Call when a queue gains or loses its last job, setting or waiter. */
void queue_review(struct queue *queue);

void queue_set_settings(struct queue *queue, const struct queue_settings *settings);

/* The same for a group. The queue must have `groups`, and somebody must refer to the group. */
void queue_set_group_settings(struct queue *queue, struct group *group,
                              const struct queue_settings *settings);

/*
 * These three are for one group or, if its name is absent, for the whole queue. Neither need exist.
 * States are a set of bits.
 */
const struct queue_settings *queue_settings_of(const struct queue *queue, struct bytes group);
int64_t queue_count_of(const struct queue *queue, struct bytes group, unsigned states);
int64_t queue_length_of(const struct queue *queue, struct bytes group);

struct job *queue_find_job(const struct queue *queue, struct bytes id);

/* The job with the id that the server makes from that serial. */
struct job *queue_find_by_serial(const struct queue *queue, uint64_t serial);

/* Makes sure that the queue is looked at again by then. */
void queue_expect(struct queue *queue, struct instant instant);
void queue_set_deadline(struct queue *queue, enum clock clock, int64_t deadline_us);

void queue_add_total(struct queue *queue, enum total total, int64_t amount);

/*
 * How many heaps it has for each state: its own two halves, and then those of its groups. The first
 * job of a state is first in one of them, but the rest may be in subheaps.
 */
static inline size_t queue_parts(const struct queue *queue)
{
    return queue->groups ? QUEUE_MAX_PARTS : 2;
}

static inline size_t queue_part(bool of_groups, size_t half)
{
    return (of_groups ? 2 : 0) + half;
}

static inline struct heap *queue_heap(const struct queue *queue, enum job_state state, size_t part)
{
    return part < 2 ? (struct heap *)&queue->heaps[state][part]
                    : &queue->groups->heaps[state][part - 2];
}

static inline int64_t queue_count(const struct queue *queue, enum job_state state)
{
    if (!queue)
        return 0;
    return (int64_t)queue->heaps[state][0].count + queue->heaps[state][1].count +
           (queue->groups ? queue->groups->jobs[state] : 0);
}

/* The queue must have `groups`. */
static inline struct group *queue_group_of(const struct queue *queue, const struct job *job)
{
    return job->has_group ? job_group(job) : &queue->groups->unnamed;
}

static inline int64_t queue_group_count(const struct queue *queue, const struct group *group,
                                        enum job_state state)
{
    return group->name_bytes ? subheaps_count(group->subheaps, state)
                             : (int64_t)queue->heaps[state][0].count + queue->heaps[state][1].count;
}

/* The queue may be NULL. */
static inline const struct queue_settings *queue_settings(const struct queue *queue)
{
    return queue ? queue->settings : &no_settings;
}

static inline bool queue_is_ordered(const struct queue *queue)
{
    return queue->settings->values[QUEUE_ORDERED] > ORDER_NO;
}

static inline bool queue_is_configured(const struct queue *queue)
{
    return queue->settings != &no_settings || (queue->groups && queue->groups->configured > 0);
}

static inline int64_t queue_length(const struct queue *queue)
{
    return queue_count(queue, JOB_DELAYED) + queue_count(queue, JOB_READY);
}

/* The queue may be NULL. */
static inline int64_t queue_setting(const struct queue *queue, enum queue_setting setting)
{
    return queue ? queue->settings->values[setting] : UNSET;
}

/* The value in force. The queue may be NULL. */
static inline int64_t queue_option(const struct queue *queue, enum option option)
{
    return queue ? queue_settings_option(queue->settings, option) : option_fields[option].fallback;
}

static inline bool queue_is_listed(const struct queue *queue)
{
    return queue->kept || queue->waiters.length > 0;
}

/* Whether all that is due to happen in it has happened. Only then may it be read or changed. */
static inline bool queue_is_current(const struct queue *queue)
{
    struct now now = queue->core->now;

    return queue->deadline_us[ELAPSED] > now.elapsed.us && queue->deadline_us[WALL] > now.wall.us &&
           queue->rescans[WALL].latest_us <= now.wall.us && !queue->behind_link.data;
}

static inline bool queue_has_cold_payloads(const struct queue *queue)
{
    return queue && queue->payloads && queue->payloads->cold > 0;
}

static inline bool queue_is_fetching(const struct queue *queue)
{
    return queue->payloads && queue->payloads->fetching_link.data;
}

static inline struct queue_payloads *queue_use_payloads(struct queue *queue)
{
    if (!queue->payloads)
        queue->payloads =
            g_memdup2(&(struct queue_payloads){.queue = queue}, sizeof *queue->payloads);
    return queue->payloads;
}
