/*
 * Has cold payloads back in memory before they are needed: a second before their jobs fall due, and
 * ahead of the workers on a backlog. These are guesses. A wrong one costs a read, or a wait for
 * one.
 */
#pragma once

#include "core/queue.h"

/* Call when a job whose payload is apart has entered a heap. */
void read_ahead_note_job(struct job *job);

/* Call after each delivery from a queue that has cold payloads. `next` may be NULL. */
void read_ahead_note_take(struct queue *queue, const struct job *next);

/* Does a slice of looking for jobs that are about to fall due. */
void read_ahead_slice(struct core *core);
