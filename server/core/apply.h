/* What each record does to jobs and queues, live and in replay alike. None of it can fail or logs.
 */
#pragma once

#include "core/record.h"

/* An update to a job that is not known does nothing. */
void apply_record(struct queue *queue, const struct record *record);

/* One for each type of record, for those that have its job at hand. change.h describes them. */
struct job *apply_job(struct queue *queue, struct job *old, const struct job_spec *spec);
void apply_status(struct job *job, const struct status *status, struct notes notes);
void apply_remove(struct job *job);
void apply_history(struct job *job, const struct history_change *change);
void apply_family(struct job *parent, const struct family_tally *tally);
void apply_skip(struct job *child);
void apply_replacement(struct job *job, const struct job_spec *spec);
void apply_takeover(struct job *job);
void apply_settings(struct queue *queue, const struct queue_settings *settings);
void apply_group(struct queue *queue, struct bytes name, const struct queue_settings *settings);
void apply_sweep(struct queue *queue, const struct sweep *sweep);

/* Deals with one job of the sweep under way, or else ends it. */
void apply_sweep_step(struct queue *queue);

/* Lets one child of a released family go on alone. There must be such a family. */
void apply_release_step(struct core *core);

/* Makes a job that has no replacement anew, as it was, so that its payload goes where a new one
 * would. */
void apply_remake(struct job *job);
