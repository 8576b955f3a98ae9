/* The options of the server's commands, as COMMAND DOCS describes them. */
#pragma once

#include "base/prelude.h"

enum field_kind {
    FIELD_UNKNOWN, /* the server has no such option */
    FIELD_FLAG,
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_DURATION,
    FIELD_TIME,
    FIELD_RATE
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

/* Whether this is a time that a job's map has and that is no option, so that it is not described.
 */
bool field_is_status_time(const char *name);
