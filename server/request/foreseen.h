/* What a forecast keeps: the queues, groups and jobs as the commands so far would leave them. */
#pragma once

#include "request/call.h"

struct foreseen_queue {
    struct bytes name;
    const struct queue *present; /* may be NULL */
    struct queue_settings settings;
    int64_t added; /* to its length */
    bool holds_place;
    int64_t blind_takes;
};

struct foreseen_group {
    struct queue_settings settings;
    int64_t added; /* to its length */
    bool exists;   /* for certain */
};

/* A job loses its children when it is done, expires or is removed. That ends one generation. */
struct foreseen_kin {
    struct foreseen_job *parent; /* NULL unless it has one, or may have */
    int64_t parents_generation;
    int64_t generation;
    int64_t sure_generation; /* those before it have ended for certain */
    bool has_family;
    bool is_parent;
};

struct foreseen_job {
    struct foreseen_queue *queue;
    struct foreseen_kin kin;
    struct job_spec spec;        /* holds a reference to its schedule */
    struct job_spec replacement; /* likewise */
    bool has_replacement;
    bool exists;
    bool answered; /* so its receipt counts no more */
    bool may_end;  /* for all that can be told */
    struct foreseen_group
        *counted_in; /* NULL unless it is in the length of its queue and of this */
    int64_t freed_bytes;
    int64_t answered_bytes; /* what removing it frees once it has been answered */
    int64_t blind_takes;    /* that came before it was added */
};

struct forecast {
    const struct core *core;
    GHashTable *queues; /* by name */
    GHashTable *groups; /* by their queue's name and their own */
    GHashTable *jobs;   /* by their queue's name and their id */
    int64_t coming_queues;
    int64_t memory_bytes;
};

void forecast_init(struct forecast *forecast, const struct core *core);
void forecast_fini(struct forecast *forecast);

/* Each is as it is now until the forecast changes it. The group is of the call's first queue. */
struct foreseen_queue *foreseen_queue_at(struct forecast *forecast, const struct call *call,
                                         size_t index);
struct foreseen_group *foreseen_group_named(struct forecast *forecast, const struct call *call,
                                            struct bytes name);
struct foreseen_job *foreseen_job_named(struct forecast *forecast, struct foreseen_queue *queue,
                                        struct bytes id);

void foreseen_set_spec(struct foreseen_job *job, struct job_spec spec);
void foreseen_set_replacement(struct foreseen_job *job, struct job_spec spec);

/* These two keep the lengths of its queue and its group. */
void foreseen_stop_counting(struct foreseen_queue *queue, struct foreseen_job *job);
void foreseen_count_in(struct foreseen_queue *queue, struct foreseen_group *group,
                       struct foreseen_job *job);

/* What time brings about is not sure: a queue catches up only when a command names it. */
void foreseen_end_generation(struct foreseen_job *job, bool is_sure);

void foreseen_remove(struct forecast *forecast, struct foreseen_queue *queue,
                     struct foreseen_job *job);

/* What time does at once to a job that has just been changed. */
void foreseen_settle(struct foreseen_queue *queue, struct foreseen_job *job, struct now now);

bool foreseen_may_be_gone(const struct foreseen_job *job, struct now now);

/* Whether its parent has not lost its children since. */
bool foreseen_keeps_parent(const struct foreseen_job *job);
