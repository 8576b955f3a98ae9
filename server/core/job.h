/*
 * A job in memory. It is one allocation: a small header, the id and the payload, or a handle
 * for that. Its options are shared with its like, and all that most jobs never have lives apart, in
 * its extra.
 */
#pragma once

#include "core/group.h"
#include "core/history.h"
#include "core/payload.h"
#include "core/schedule.h"
#include "core/token.h"

struct family;

#define HELD_US (2 * TIME_BOUND_US) /* later than any timer */

/* What jobs with the same queue and options share. */
struct profile {
    struct table_node link;
    struct queue *queue;
    struct options options;
    size_t references; /* its options' text follows it */
};

enum {
    MEMBER_BYTES = 12 /* what a job takes for being in a named group, with spare room in its heap */
};

/* A delivery, for as long as it matters. */
struct job_lease {
    struct table_node link; /* among the receipts */
    struct job *job;
    struct lease lease;
    char *worker;   /* a GRefString; not stored */
    uint64_t batch; /* that holds the delivery; not stored */
};

/* What a job needs for a schedule, a deadline, a pause, children, order or somebody who waits. */
struct job_more {
    struct job *job;
    struct schedule *schedule;
    struct job *replacement; /* takes over when the current delivery ends */
    GQueue *watchers;        /* waiting in BRESULT; NULL if none is */
    struct marks *marks;     /* NULL if they are absent */
    struct family *family;   /* its children; NULL if it never had any */
    struct heap_node alarms[CLOCKS];
    struct heap_node open_node; /* among its group's open runs */
    struct instant timer;       /* its status's, which the job's own may overrule */
    struct tally tally;
};

/* The status of a job that is not plain, packed. It moves when its notes change. */
struct job_extra {
    struct profile *profile;
    struct job *newer_failing; /* its neighbours among its queue's failing jobs */
    struct job *older_failing;
    struct job_lease *lease; /* each of these three is NULL unless it is needed */
    struct job_more *more;
    struct history *history;
    int64_t due_us;
    struct wall shown_due;
    uint32_t attempt;
    uint32_t notes_bytes;
    uint16_t lapses;
    uint8_t due_clock : 1;
    uint8_t lapsed : 1;
    uint8_t backoff : 1;
    uint8_t kept_open : 1;
    uint8_t is_failing : 1;
    char notes[]; /* as in a record */
};

/* Comes before the id in a job of a named group. */
struct __attribute__((packed, aligned(4))) membership {
    struct group *group;
};

/* Comes after that in a job that was made as a child. */
struct __attribute__((packed, aligned(4))) kinship {
    uint32_t index : 31; /* among its family's children */
    uint32_t optional : 1;
    struct family *family; /* NULL once it has left it. A replacement names it, and is not in it */
};

struct job {
    struct heap_node place; /* holds the serial */
    uint32_t payload_bytes : 31;
    uint32_t payload_is_apart : 1;
    struct table_node link;
    union {
        struct profile *profile;
        struct job_extra *extra;
    };
    int64_t timer_us;
    uint32_t record_batch; /* the low bits of the batch that holds its full record */
    uint32_t created_low;
    int16_t created_high; /* with created_low, Unix milliseconds in 48 bits */
    uint8_t id_bytes;     /* 0 for an id made from the serial */
    uint8_t state : 3;
    uint8_t timer_clock : 1;
    uint8_t has_extra : 1;
    uint8_t lacks_zone : 1; /* it is not delivered until its schedule's zone is back */
    uint8_t has_group : 1;
    uint8_t has_kinship : 1;
    char data[];
};

/*
 * The job is in none of its queue's tables or heaps, and in no family. If it names a group, the
 * queue has `groups`.
 */
struct job *job_new(struct queue *queue, const struct job_spec *spec);

/* Likewise, with the payload of `old`, which can only be freed afterwards. */
struct job *job_new_from(struct job *old, const struct job_spec *spec);
void job_free(struct job *job);

/* Its payload is as job_payload's. */
struct job_spec job_spec(const struct job *job);

/* `token` is room for an id that is not stored. */
struct bytes job_id(const struct job *job, struct token *token);

/* The job's own value, or else its queue's. */
int64_t job_option(const struct job *job, enum option option);

/* Likewise the list of waits, which is absent if the BACKOFF in force is a single one. */
struct bytes job_backoff_steps(const struct job *job);

/* As clients see it. */
struct bytes job_error(const struct job *job);

int64_t job_memory_bytes(const struct job *job);
int64_t job_live_bytes(const struct job *job);

uint64_t job_hash_id(struct bytes id, uint64_t key);
table_hash_fn job_hash, profile_hash, receipt_hash;

/* The job whose latest delivery had this receipt, if the receipt still counts. */
struct job *job_by_receipt(const struct queue *queue, uint64_t receipt);

/* The job that a heap node is the `place` of, or NULL for NULL. */
static inline struct job *job_of(void *place)
{
    return place;
}

static inline struct job_more *job_more(const struct job *job)
{
    return job->has_extra ? job->extra->more : NULL;
}

static inline struct job_lease *job_lease(const struct job *job)
{
    return job->has_extra ? job->extra->lease : NULL;
}

static inline struct marks *job_marks(const struct job *job)
{
    return job_more(job) ? job_more(job)->marks : NULL;
}

static inline struct history *job_history(const struct job *job)
{
    return job->has_extra ? job->extra->history : NULL;
}

static inline GQueue *job_watchers(const struct job *job)
{
    return job_more(job) ? job_more(job)->watchers : NULL;
}

static inline struct profile *job_profile(const struct job *job)
{
    return job->has_extra ? job->extra->profile : job->profile;
}

static inline struct queue *job_queue(const struct job *job)
{
    return job_profile(job)->queue;
}

static inline struct schedule *job_schedule(const struct job *job)
{
    return job_more(job) ? job_more(job)->schedule : NULL;
}

static inline struct job *job_replacement(const struct job *job)
{
    return job_more(job) ? job_more(job)->replacement : NULL;
}

static inline struct membership *job_membership(const struct job *job)
{
    return (struct membership *)(void *)job->data;
}

/* NULL for a job of the unnamed group. */
static inline struct group *job_group(const struct job *job)
{
    return job->has_group ? job_membership(job)->group : NULL;
}

/* Absent for the unnamed group. */
static inline struct bytes job_group_name(const struct job *job)
{
    return job->has_group ? group_name(job_group(job)) : NO_BYTES;
}

static inline struct kinship *job_kinship(const struct job *job)
{
    return (struct kinship *)(void *)(job->data + job->has_group * sizeof(struct membership));
}

/* The family that it is a child of, or NULL. */
static inline struct family *job_siblings(const struct job *job)
{
    return job->has_kinship ? job_kinship(job)->family : NULL;
}

/* The family that it is the parent of, or NULL. */
static inline struct family *job_family(const struct job *job)
{
    return job_more(job) ? job_more(job)->family : NULL;
}

static inline bool job_awaits_children(const struct job *job)
{
    return job_marks(job) && job_marks(job)->awaits_children;
}

static inline bool job_is_open(const struct job *job)
{
    const struct job_extra *extra = job->extra;

    if (job_marks(job) && state_is_waiting(job->state) && marks_close_run(job_marks(job)))
        return false;
    return job->has_extra && (extra->kept_open || (!state_has_ended(job->state) &&
                                                   (extra->attempt > 0 || extra->lease)));
}

static inline struct bytes job_stored_id(const struct job *job)
{
    return (struct bytes){
        (const char *)job_kinship(job) + job->has_kinship * sizeof(struct kinship), job->id_bytes};
}

/* The payload must be apart. */
static inline struct payload_handle *job_handle(const struct job *job)
{
    return (struct payload_handle *)(job_stored_id(job).data + job->id_bytes);
}

/* NULL unless the payload is apart, and in memory or on its way there. */
static inline struct payload *job_held_payload(const struct job *job)
{
    return job->payload_is_apart && job_handle(job)->is_held ? job_handle(job)->held : NULL;
}

/* While it is cold, it has a size but no data. */
static inline struct bytes job_payload(const struct job *job)
{
    if (!job->payload_is_apart)
        return (struct bytes){job_stored_id(job).data + job->id_bytes, job->payload_bytes};
    return (struct bytes){job_held_payload(job) ? job_held_payload(job)->bytes : NULL,
                          job->payload_bytes};
}

static inline bool job_payload_is_unreadable(const struct job *job)
{
    return job_held_payload(job) && job_held_payload(job)->is_unreadable;
}

/* Whether something that it needs is missing, so that it cannot be delivered even when ready. */
static inline bool job_is_incomplete(const struct job *job)
{
    return job->lacks_zone || job_payload_is_unreadable(job);
}

/* Whether it is delayed until something other than time lets it go. */
static inline bool job_is_held(const struct job *job)
{
    return job->state == JOB_DELAYED && job->timer_us == HELD_US;
}

/* The status's timer; or the next slot, for a retry that will give way to it; or HELD_US. */
static inline struct instant job_timer(const struct job *job)
{
    return (struct instant){job->timer_us, job->timer_clock};
}
