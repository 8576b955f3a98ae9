/* What producers and operators do to jobs. The queue must be current. */
#pragma once

#include "core/queue.h"

enum enqueue_plan {
    ENQUEUE_ADD,       /* one more waiting job */
    ENQUEUE_REDEFINE,  /* a waiting or leased job starts anew */
    ENQUEUE_REDECLARE, /* a periodic job keeps its phase */
    ENQUEUE_EXISTS,
    ENQUEUE_DEAD
};

/* What an ENQUEUE would do about `old`, the job that has the id, or NULL. */
enum enqueue_plan edit_plan(const struct job_spec *old, const struct job_spec *spec, bool replace);

/*
 * Sets where a new job with a schedule starts: after the slots that `old` has run, if it is
 * redefined, and as done if that leaves it no run. False if it has none though UNTIL is ahead.
 */
bool edit_plan_start(const struct job_spec *old, struct job_spec *spec, enum enqueue_plan plan,
                     struct now now);

/* Applies MAXWAIT to a new one-shot job. `old` is the latest definition with its id, or NULL. */
void edit_plan_wait(const struct job_spec *old, struct job_spec *spec, struct now now);

/* What ENQUEUE_REDECLARE makes of a job. */
struct job_spec edit_redeclared(struct job_spec spec, const struct job_spec *declared);

/*
 * Carries out a plan that changes something. Fills in the spec's serial, from which an id is made
 * if it has none.
 */
void edit_enqueue(struct queue *queue, struct job *old, struct job_spec *spec,
                  enum enqueue_plan plan);

/* Stores the status of a waiting job, with a new due time. */
void edit_move_run(struct job *job, struct status *status, struct instant due);

bool edit_reschedule(struct job *job, struct instant due);
bool edit_retry(struct job *job);

/* Starts a sweep, and says how many jobs it covers. The queue may be NULL, and the group absent. */
int64_t edit_sweep(struct queue *queue, enum sweep_kind kind, unsigned states, struct bytes group);
