/*
 * A job in memory. It is one allocation: a small header, the id and the payload. Its options are
 * shared with its like, and all that most jobs never have lives apart, in its extra.
 */
#pragma once

#include "core/group.h"
#include "core/schedule.h"
#include "core/token.h"

/* What jobs with the same queue and options share. */
struct profile {
    struct table_node link;
    struct queue *queue;
    struct options options;
    size_t references;
};

enum {
    MEMBER_BYTES = 20 /* what a job takes for being in a named group */
};

struct job_extra {
    struct job *job;
    struct profile *profile;
    struct status status; /* whether it is delayed or ready is in the job alone */
    struct notes notes;
    struct schedule *schedule;
    struct job *replacement; /* takes over when the current delivery ends */
    struct table_node receipt_link;
    struct heap_node alarms[CLOCKS];
    struct heap_node open_node; /* among its group's open runs */
    GList failing_link;         /* its data is NULL unless the job is failing */
    GQueue *watchers;           /* waiting in BRESULT; NULL if none is */
    char *worker;               /* a GRefString; not stored */
    uint64_t lease_batch;       /* that holds the delivery; not stored */
};

/* Comes before the id in a job of a named group. */
struct __attribute__((packed, aligned(4))) membership {
    uint32_t index; /* in one of the group's lists */
    struct group *group;
};

struct job {
    struct heap_node place; /* holds the serial */
    uint32_t payload_bytes;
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
    char data[];
};

/* The job is in none of its queue's tables or heaps. If it names a group, the queue has `groups`.
 */
struct job *job_new(struct queue *queue, const struct job_spec *spec);
void job_free(struct job *job);

/* Gives the job an extra if it has none. This and job_set_status are for a job in no heap. */
struct job_extra *job_extend(struct job *job);

/* Notes that are absent stay as they were. */
void job_set_status(struct job *job, const struct status *status, struct notes notes);

struct status job_status(const struct job *job);
struct job_spec job_spec(const struct job *job);

/* `token` is room for an id that is not stored. */
struct bytes job_id(const struct job *job, struct token *token);

/* The job's own value, or else its queue's. */
int64_t job_option(const struct job *job, enum option option);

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

static inline struct job_extra *job_extra(const struct job *job)
{
    return job->has_extra ? job->extra : NULL;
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
    return job->has_extra ? job->extra->schedule : NULL;
}

static inline struct job *job_replacement(const struct job *job)
{
    return job->has_extra ? job->extra->replacement : NULL;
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

static inline bool job_is_open(const struct job *job)
{
    return job->has_extra && status_is_open(&job->extra->status);
}

static inline struct bytes job_stored_id(const struct job *job)
{
    return (struct bytes){job->data + (job->has_group ? sizeof(struct membership) : 0),
                          job->id_bytes};
}

static inline struct bytes job_payload(const struct job *job)
{
    return (struct bytes){job_stored_id(job).data + job->id_bytes, job->payload_bytes};
}

/* The status's timer, or the next slot for a retry that will give way to it. */
static inline struct instant job_timer(const struct job *job)
{
    return (struct instant){job->timer_us, job->timer_clock};
}
