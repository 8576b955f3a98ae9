/*
 * Changes: the only way in which jobs and settings are altered. Each writes a record and applies
 * it, and replay applies the same records with the same code. None can fail.
 */
#pragma once

#include "core/record.h"

/* Makes the job, in place of `old`, which is the job with its id or NULL. */
struct job *change_job(struct queue *queue, struct job *old, struct job_spec *spec);

/* The job may be made anew, if that ends a run after which it moves to another group. */
void change_status(struct job *job, const struct status *status, struct notes notes);

void change_remove(struct job *job);
void change_history(struct job *job, const struct history_change *change);

/*
 * Stores what a parent counts of its children. The other changes do so themselves when a child
 * comes or is done. This one leaves family_check to the caller.
 */
void change_family(struct job *parent, const struct family_tally *tally);

/* Has the job's descendants removed once it has gone, which must be in this batch. */
void change_cancel_children(struct job *job);

/* Makes a child optional. */
void change_skip(struct job *child);

/* Keeps a new definition for when the leased job's delivery ends. */
void change_replacement(struct job *job, struct job_spec *spec);
void change_takeover(struct job *job);

void change_settings(struct queue *queue, const struct queue_settings *settings);
void change_group(struct queue *queue, struct bytes name, const struct queue_settings *settings);

/* The queue is not current again until catching up has carried the sweep out. */
void change_sweep(struct queue *queue, enum sweep_kind kind, unsigned states, struct bytes group);

/* Write a full record again, so that the older one is no longer needed. */
void change_relog_job(struct job *job);
void change_relog_settings(struct queue *queue);
void change_relog_group(struct queue *queue, struct group *group);
