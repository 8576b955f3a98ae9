/*
 * The watchdog: a thread that notices when the disk keeps another waiting for LOG_STALL_US. It logs
 * that, and the end of it. It needs no help from the loop, which waits too at start-up and exit.
 */
#pragma once

#include <stdbool.h>

/* One of each kind may be under way at a time. */
enum disk_task {
    DISK_TASK_COMMIT,
    DISK_TASK_SYNC,
    DISK_TASK_CHORE,
    DISK_TASKS
};

struct watchdog;

/* The path is borrowed. `changed` is an eventfd, written to when a stall begins or ends. */
struct watchdog *watchdog_new(const char *path, int changed);
void watchdog_free(struct watchdog *watchdog);

/* These take NULL for a watchdog that sees nothing. */
void watchdog_begin(struct watchdog *watchdog, enum disk_task task);
void watchdog_end(struct watchdog *watchdog, enum disk_task task);
bool watchdog_sees_stall(struct watchdog *watchdog);
