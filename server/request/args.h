/*
 * A command's arguments, described once. The description reads a request, names what is wrong
 * with it, and is what COMMAND DOCS tells redis-cli.
 */
#pragma once

#include "base/failure.h"
#include "core/field.h"
#include "resp/parser.h"

#include <glib.h>

enum {
    ARGS_MAX = 48
};

enum arg_type {
    ARG_END,
    ARG_FLAG, /* the token alone */
    ARG_TEXT,
    ARG_QUEUE,
    ARG_ID,
    ARG_GROUP,
    ARG_RECEIPT,
    ARG_INTEGER,
    ARG_ATTEMPTS, /* an integer, or UNLIMITED */
    ARG_DURATION,
    ARG_STEPS, /* a duration, or a list of them; the number is the first */
    ARG_TIME,
    ARG_RATE,
    ARG_CHOICE,
    ARG_FIELD /* all that its field says */
};

enum arg_flag {
    ARG_OPTIONAL = 1,    /* for one without a token; those with one always are */
    ARG_REPEATED = 2,    /* its values go to the list */
    ARG_LISTED = 4,      /* its one value does too */
    ARG_POSITIVE = 8,    /* a duration above zero */
    ARG_SIGNED = 16,     /* a duration that is zero if negative */
    ARG_RESETTABLE = 32, /* DEFAULT gives UNSET */
    ARG_AS_SHOWN = 64,   /* a bare number is milliseconds, as in a reply */
    ARG_FORMAT_2 = 128,  /* refused while the store is in format 1 */
    ARG_PAIRED = 256     /* it has a second value, which the next row describes */
};

struct arg {
    const char *token; /* NULL for one that is known by its position */
    const char *name;  /* of its value, for help; a field has one by its kind */
    enum arg_type type;
    unsigned flags;
    int64_t least;
    int64_t most;
    const char *const *choices;
    uint64_t needs;    /* one of these, as bits of their indexes */
    uint64_t excludes; /* all of these */
    const struct field *field;
};

#define QUEUE_ARG                                                                                  \
    {                                                                                              \
        .name = "queue", .type = ARG_QUEUE                                                         \
    }
#define ID_ARG                                                                                     \
    {                                                                                              \
        .name = "id", .type = ARG_ID                                                               \
    }
#define GROUP_ARG(...)                                                                             \
    {                                                                                              \
        "GROUP", "name", ARG_GROUP, __VA_ARGS__                                                    \
    }
#define RECEIPT_ARG                                                                                \
    {                                                                                              \
        .name = "receipt", .type = ARG_RECEIPT                                                     \
    }

/* The bits of the indexes from `first` up to but not including `end`. */
#define BITS(first, end) (BIT(end) - BIT(first))

struct value {
    struct bytes text;
    int64_t number; /* an integer, a receipt, the index of a choice, or microseconds */
    bool local;     /* a time that needs a zone */
};

struct args {
    uint64_t given;
    struct value values[ARGS_MAX]; /* at the index of each description that is given */
    GArray *listed;                /* borrowed; of struct bytes */
};

/* `listed` must be set. The failure lacks its "ERR". */
bool args_parse(struct args *args, const struct arg *table, size_t count, const struct bytes *words,
                struct failure *failure);

/* The argument, with what its field says of it filled in. */
struct arg arg_resolve(const struct arg *arg);

/* Reads a field's value as a map shows it. */
bool args_read_shown(const struct field *field, struct bytes text, struct value *value,
                     struct failure *failure);

/* Sets the fields of those arguments among `which`, a set of bits, that were given. */
void args_store(const struct args *args, const struct arg *table, uint64_t which, void *base);

bool args_is_option(const struct arg *table, struct bytes word);

/* How many words a request needs at least, and whether it may have more. */
size_t args_least(const struct arg *table, bool *more);

static inline bool args_has(const struct args *args, size_t index)
{
    return args->given >> index & 1;
}

static inline int64_t args_number(const struct args *args, size_t index, int64_t otherwise)
{
    return args_has(args, index) ? args->values[index].number : otherwise;
}

static inline struct bytes args_text(const struct args *args, size_t index)
{
    return args_has(args, index) ? args->values[index].text : NO_BYTES;
}

/* For an ARG_STEPS. Absent unless it is a list. */
static inline struct bytes args_steps(const struct args *args, size_t index)
{
    struct bytes text = args_text(args, index);

    return text.data && memchr(text.data, ',', text.size) ? text : NO_BYTES;
}

static inline struct bytes args_listed(const struct args *args, size_t index)
{
    return g_array_index(args->listed, struct bytes, index);
}
