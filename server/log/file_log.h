/* The log kept in a directory of segment files, written by threads of its own. */
#pragma once

#include "log/log.h"

struct file_log_options {
    const char *directory; /* created if it is missing, and locked */
    enum log_sync sync;
    size_t segment_bytes; /* of a new log; an existing one keeps its own */
};

struct log *file_log_open(const struct file_log_options *options, struct failure *failure);
