/* What the tools share: their source, their progress line, and the new log that two of them write.
 */
#pragma once

#include "core/core.h"
#include "log/writer.h"

/* Opens a directory that holds a log, and keeps a server from retiring its segments meanwhile. */
struct disk *source_open(const char *directory, enum disk_access access, struct failure *failure);

/* Rewrites one line on standard error, if that is a terminal. */
void progress_show(const char *verb, uint64_t done, uint64_t total);
void progress_end(void);

struct time_text {
    char text[40];
};

struct time_text time_format(struct wall time);

/* Prints how many jobs and queues there are. */
void print_contents(const struct core *core);

/* A new log. It is written under another name, and gets its own only once it is whole. */
struct copy {
    char *target;
    struct disk *disk;
    struct stock *stock;
    struct writer writer;
};

/* Call copy_end either way. */
bool copy_begin(struct copy *copy, const struct disk *source, const char *target,
                uint64_t segment_bytes, struct failure *failure);

/* Finishes the copy if all was `good`, and otherwise removes it. */
bool copy_end(struct copy *copy, bool good, struct failure *failure);
