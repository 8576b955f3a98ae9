/*
 * Changes: the only way in which jobs and settings are altered. Each writes a record and applies
 * it, and replay applies the same records with the same code. None can fail.
 */
#pragma once

#include "core/record.h"

/* Makes the job, in place of `old`, which is the job with its id or NULL. */
struct job *change_job(struct queue *queue, struct job *old, struct job_spec *spec);

void change_status(struct job *job, const struct status *status, struct notes notes);
void change_remove(struct job *job);

/* Keeps a new definition for when the leased job's delivery ends. */
void change_replacement(struct job *job, struct job_spec *spec);
void change_takeover(struct job *job);

void change_settings(struct queue *queue, struct queue_settings *settings);

/* The queue is not current again until catching up has carried the sweep out. */
void change_sweep(struct queue *queue, enum sweep_kind kind, unsigned states);

/* Deals with one job of the sweep under way, or else ends it. */
void change_sweep_step(struct queue *queue);

/* Applies a record that was logged before. An update to a job that is not known does nothing. */
void change_apply(struct queue *queue, const struct record *record);

/* Write a full record again, so that the older one is no longer needed. */
void change_relog_job(struct job *job);
void change_relog_settings(struct queue *queue);
