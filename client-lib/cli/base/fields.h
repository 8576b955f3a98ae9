/* The options of the server's commands, as COMMAND DOCS describes them. */
#pragma once

#include "base/prelude.h"

enum field_kind {
    FIELD_UNKNOWN, /* the server has no such option */
    FIELD_FLAG,
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_DURATION,
    FIELD_DURATIONS, /* one, or several parted by commas */
    FIELD_PERIOD,    /* a duration, or months or years of a calendar */
    FIELD_TIME,
    FIELD_RATE,
    FIELD_JOB,      /* the id of a job, which the server takes after its queue */
    FIELD_JOB_QUEUE /* that queue. It stands next, and has the same name with "-queue" */
};

struct field {
    char *name;       /* in lower case */
    char *value_name; /* for --help, such as "DURATION" or "due|take|ack" */
    enum field_kind kind;
};

/* A command's options, in the server's order. */
struct fields {
    struct field *items;
    size_t count;
};

/* One round trip. `fields` is empty after a failure. */
delayq_status fields_fetch(struct fields *fields, delayq_client *client, const char *command);
void fields_fini(struct fields *fields);

enum field_kind fields_kind(const struct fields *fields, const char *name);

/* As that, for a field of a job's or a queue's map, which need not be an option. */
enum field_kind fields_kind_in_map(const struct fields *fields, const char *name);

static inline bool field_is_length(enum field_kind kind)
{
    return kind == FIELD_DURATION || kind == FIELD_DURATIONS || kind == FIELD_PERIOD;
}

/* The start of the fields of a definition that waits for a delivery to end. */
#define REPLACEMENT_PREFIX "next-"

/* Whether this is a time that a job's map has and that is no option, so that it is not described.
 */
bool field_is_status_time(const char *name);
