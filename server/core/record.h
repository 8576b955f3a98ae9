/* Records: the effects that the log holds. docs/log-format.md describes their bytes. */
#pragma once

#include "base/codec.h"
#include "core/family.h"

enum record_type {
    RECORD_JOB = 1,     /* a job in full, in place of any with its id */
    RECORD_STATUS,      /* where a job stands now, and any new notes */
    RECORD_REMOVE,      /* a job is gone */
    RECORD_REPLACEMENT, /* in full, what is to take over from the leased job with its id */
    RECORD_TAKEOVER,    /* and now it does */
    RECORD_QUEUE,       /* all of a queue's settings */
    RECORD_SWEEP,
    RECORD_GROUP,   /* all of a group's own settings */
    RECORD_HISTORY, /* a change to a job's history */
    RECORD_FAMILY,  /* all that a parent stores of its children */
    RECORD_SKIP,    /* a child becomes optional */
    RECORD_TYPES
};

enum {
    SETTINGS_MAX_BYTES =
        2 * NAME_MAX_BYTES + 12 * QUEUE_SETTINGS, /* of a record, but for a list of waits */
    FAMILY_MAX_BYTES = 2 * NAME_MAX_BYTES + 80
};

struct record {
    enum record_type type;
    struct bytes queue;
    union {
        struct job_spec *job; /* updates use only what they change, and the serial and id */
        const struct queue_settings *settings;
        struct sweep *sweep;
    };
    struct bytes group;                   /* for RECORD_GROUP */
    const struct history_change *history; /* for RECORD_HISTORY */
    const struct family_tally *family;    /* for RECORD_FAMILY */
};

/* Room for what a decoded record points to. */
struct record_space {
    struct job_spec job;
    struct queue_settings settings;
    struct sweep sweep;
    struct history_change history;
    struct family_tally family;
};

/* Whether the record holds a whole job. */
static inline bool record_is_full(enum record_type type)
{
    return type == RECORD_JOB || type == RECORD_REPLACEMENT;
}
