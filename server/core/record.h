/* Records: the effects that the log holds, and their bytes. See docs/log-format.md. */
#pragma once

#include "base/codec.h"
#include "core/queue.h"

enum record_type {
    RECORD_JOB = 1,     /* a job in full, in place of any with its id */
    RECORD_STATUS,      /* where a job stands now, and any new notes */
    RECORD_REMOVE,      /* a job is gone */
    RECORD_REPLACEMENT, /* in full, what is to take over from the leased job with its id */
    RECORD_TAKEOVER,    /* and now it does */
    RECORD_QUEUE,       /* all of a queue's settings */
    RECORD_SWEEP,
    RECORD_TYPES
};

struct record {
    enum record_type type;
    struct bytes queue;
    union {
        struct job_spec *job; /* updates use only what they change, and the serial and id */
        struct queue_settings *settings;
        struct sweep *sweep;
    };
};

/* Room for what a decoded record points to. */
struct record_space {
    struct job_spec job;
    struct queue_settings settings;
    struct sweep sweep;
};

void record_encode(struct buffer *out, const struct record *record);

/* Texts stay in the decoder's bytes. Release `space->job.schedule` afterwards, either way. */
bool record_decode(struct decoder *in, struct zones *zones, struct record *record,
                   struct record_space *space, struct failure *failure);
