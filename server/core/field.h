/*
 * A field: one member of a struct, described once. The description reads it from a request, shows
 * it in a map, reads it back for JOBLOAD, and stores it in a record. The tables are in
 * options.h and job_fields.c.
 */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

#define BIT(index) ((uint64_t)1 << (index))

enum {
    FIELDS_MAX = 24 /* in one table */
};

enum field_kind {
    FIELD_END, /* of a table */
    FIELD_FLAG,
    FIELD_INTEGER,
    FIELD_COUNTER,  /* an integer that may count on past its `most` */
    FIELD_ATTEMPTS, /* an integer, or UNLIMITED */
    FIELD_CHOICE,
    FIELD_RATE, /* see rate_of */
    FIELD_DURATION,
    FIELD_TIME,    /* absent if NEVER_US */
    FIELD_INSTANT, /* likewise */
    FIELD_TEXT     /* absent if NO_BYTES */
};

enum field_flag {
    FIELD_SHOWN_IF_ABSENT = 1, /* as its fallback, and not as null */
    FIELD_LONG = 2,            /* a text of which the dashboard gets only the start */
    FIELD_IN_FORMAT_1 = 4,
    FIELD_MAY_SKIP = 8,   /* a reader that does not know the tag may do without it */
    FIELD_HAS_STEPS = 16, /* a duration that may be given as a list, of which it is the first */
    FIELD_IS_STEPS = 32   /* the text of that list */
};

struct field {
    const char *name; /* in maps; NULL for one that is only stored */
    uint16_t tag;     /* in records. It never changes, and is never used again */
    uint16_t offset;
    uint16_t size;
    enum field_kind kind;
    unsigned flags;
    int64_t absent;   /* the value of one that was not given, which is not stored */
    int64_t fallback; /* in force when neither a job nor its queue has a value */
    int64_t least;
    int64_t most; /* of a text, in bytes */
    const char *const *choices;
};

/* A row's offset and size. */
#define MEMBER(type, member) offsetof(struct type, member), sizeof(((struct type *)NULL)->member)

/* For all kinds but the last two. `base` is the struct that the field's table describes. */
int64_t field_number(const struct field *field, const void *base);
void field_set_number(const struct field *field, void *base, int64_t number);

struct instant field_instant(const struct field *field, const void *base);
void field_set_instant(const struct field *field, void *base, struct instant instant);

struct bytes field_text(const struct field *field, const void *base);
void field_set_text(const struct field *field, void *base, struct bytes text);

bool field_is_absent(const struct field *field, const void *base);

/* Whether any has a value that format 1 cannot store, and that must not be lost. */
bool fields_need_format_2(const struct field *table, const void *base);

/* In any letter case. NULL if the table has none. */
const struct field *field_named(const struct field *table, struct bytes name);
