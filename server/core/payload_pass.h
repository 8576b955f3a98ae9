/*
 * A pass over all jobs that puts their payloads where they belong: apart, once payload-memory has
 * been turned on, and out of sparse regions, so that the scratch file stays within its bound.
 */
#pragma once

#include "core/queue.h"

/* All zeroes is at rest. */
struct payload_pass {
    bool is_under_way;
    bool is_wanted;      /* another, whatever the state of the file */
    int64_t used_bytes;  /* a little more than the last pass left in the file */
    struct buffer queue; /* the least name that is still to come */
    uint64_t cursor;     /* among that queue's jobs */
};

void payload_pass_fini(struct payload_pass *pass);

/* Does a slice, and begins a pass if one is needed. Returns whether it could go on at once. */
bool payload_pass_step(struct payload_pass *pass, struct core *core);
