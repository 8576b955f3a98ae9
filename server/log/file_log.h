/*
 * The log kept in a directory of segment files. One thread commits, a second runs the syncs that no
 * reply has to wait for, and a third prepares files.
 */
#pragma once

#include "log/disk.h"
#include "log/log.h"

struct file_log_options {
    enum log_sync sync;
    uint64_t segment_bytes; /* of a new log; an existing one keeps its own */
    uint64_t seed;
    bool stepwise; /* no threads: nothing happens but in file_log_step */
};

/* The disk is borrowed until the log is closed. */
struct log *file_log_new(struct disk *disk, const struct file_log_options *options,
                         struct failure *failure);

enum file_log_step {
    FILE_LOG_COMMIT, /* the batch or trim that is waiting, or what follows a sync */
    FILE_LOG_IDLE,   /* what is done after a pause */
    FILE_LOG_SYNC,   /* the one that a trim or a pause has begun */
    FILE_LOG_CHORE
};

/* For simulations. Returns whether there was anything to do. */
bool file_log_step(struct log *log, enum file_log_step step);
