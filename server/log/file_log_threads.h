/* The file log's three threads, which do all its I/O once it has started: commit, sync and chores.
 */
#pragma once

#include "log/file_log_state.h"

void file_log_start_threads(struct file_log *self);
void file_log_stop_threads(struct file_log *self);

/* While the threads run, these need the lock. */
void file_log_ask_for_chores(struct file_log *self);

/* Copies the writer's position to where the status is read from. */
void file_log_publish_tail(struct file_log *self);

/* Sets the time at which to sync and write a mark, as the sync mode has it. */
void file_log_plan_idle(struct file_log *self);
