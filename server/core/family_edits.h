/* What commands and reviews do to families. A parent's queue must be current, but for a review. */
#pragma once

#include "core/family.h"

/* The number of the job's family, which this begins if it has none. */
uint64_t family_begin(struct job *parent);

/* For JOBLOAD: a parent that had these children, and a child that is one of those to come. */
void family_expect(struct job *parent, int64_t missing, int64_t removed);
void family_note_arrival(struct job *parent);

/* Lets the parent go on without the children that are removed or missing. Says how many. */
int64_t family_skip_absent(struct job *parent);

/* Removes the job, and has its descendants removed. */
void family_cancel(struct job *job);

/* Brings one of the queue's parents up to date with its children. False if none needs it. */
bool family_review_step(struct queue *queue);
