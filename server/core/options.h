/*
 * The plain options of jobs and the settings of queues. One row here is all that ENQUEUE, QSET,
 * JOBLOAD, the maps, COMMAND DOCS and the log need to know of one.
 *
 * A row has the option's word, its name in maps, its tag, and the rest of its struct field.
 */
#pragma once

#include "core/field.h"

#define UNSET (-1)
#define UNLIMITED INT32_MAX
#define COUNT_MAX 1000000000000000000 /* for TIMES, and for counts that are loaded */

/* No stored time lies further from zero, so that sums of a few never overflow. */
#define TIME_BOUND_US ((int64_t)1 << 60)

enum {
    PRIORITY_MAX = 1000,
    ATTEMPTS_MAX = 65535,
    HISTORY_MAX = 100
};

enum order {
    ORDER_NO,
    ORDER_YES,
    ORDER_STRICT
};

/* clang-format off */

/* A job that has none of its own takes these from its queue. */
#define INHERITED_OPTIONS(ROW) \
    ROW(LEASE, "lease", 16, FIELD_DURATION, FIELD_IN_FORMAT_1, .least = 1, .fallback = SECONDS(30)) \
    ROW(ATTEMPTS, "attempts", 17, FIELD_ATTEMPTS, FIELD_IN_FORMAT_1, .least = 1, .most = ATTEMPTS_MAX, .fallback = 25) \
    ROW(BACKOFF, "backoff", 18, FIELD_DURATION, FIELD_IN_FORMAT_1 | FIELD_HAS_STEPS, .fallback = SECONDS(1)) \
    ROW(KEEP, "keep", 19, FIELD_DURATION, FIELD_IN_FORMAT_1, .fallback = 0) \
    ROW(HISTORY, "history", 24, FIELD_INTEGER, 0, .most = HISTORY_MAX, .fallback = 10)

/* Only a job has these, */
#define JOB_OPTIONS(ROW) \
    ROW(MAXLATE, "maxlate", 20, FIELD_DURATION, FIELD_IN_FORMAT_1, .least = 1) \
    ROW(MAXWAIT, "maxwait", 25, FIELD_DURATION, 0, .least = 0) \
    ROW(SPREAD, "spread", 26, FIELD_DURATION, 0, .least = 1)

/* and only a queue has these. */
#define QUEUE_OPTIONS(ROW) \
    ROW(MAXLEN, "maxlen", 64, FIELD_INTEGER, FIELD_IN_FORMAT_1, .least = 1, .most = COUNT_MAX / 10) \
    ROW(CONCURRENCY, "concurrency", 65, FIELD_INTEGER, FIELD_IN_FORMAT_1, .least = 1, .most = COUNT_MAX / 10) \
    ROW(KEEPDEAD, "keepdead", 66, FIELD_DURATION, FIELD_IN_FORMAT_1, .least = 0) \
    ROW(RATE, "rate", 67, FIELD_RATE, FIELD_IN_FORMAT_1, .least = 1) \
    ROW(ORDERED, "ordered", 70, FIELD_CHOICE, FIELD_SHOWN_IF_ABSENT, .choices = CHOICES("no", "yes", "strict")) \
    ROW(GROUPCONCURRENCY, "groupconcurrency", 71, FIELD_INTEGER, 0, .least = 1, .most = COUNT_MAX / 10) \
    ROW(GROUPRATE, "grouprate", 72, FIELD_RATE, 0, .least = 1) \
    ROW(GROUPMAXLEN, "groupmaxlen", 73, FIELD_INTEGER, 0, .least = 1, .most = COUNT_MAX / 10)

#define AS_OPTION(word, ...) OPTION_##word,
#define AS_SETTING(word, ...) QUEUE_##word,
#define AS_UNSET(...) UNSET,
#define AS_ONE_MORE(...) + 1 /* NOLINT(bugprone-macro-parentheses) */

enum option {
    INHERITED_OPTIONS(AS_OPTION)
    JOB_OPTIONS(AS_OPTION)
    OPTIONS,
    OPTION_PRIORITY = OPTIONS, /* in option_fields */
    OPTIONS_INHERITED = 0 INHERITED_OPTIONS(AS_ONE_MORE)
};

/* An inherited option has the same number in both. */
enum queue_setting {
    INHERITED_OPTIONS(AS_SETTING)
    QUEUE_OPTIONS(AS_SETTING)
    QUEUE_PAUSED, /* QSET sets those before this */
    QUEUE_PAUSED_UNTIL, /* elapsed time */
    QUEUE_SETTINGS
};

#define NO_OPTIONS ((struct options){.values = {INHERITED_OPTIONS(AS_UNSET) JOB_OPTIONS(AS_UNSET)}})

/* clang-format on */

/* In both, durations are microseconds, and a value that was not given is UNSET. */
struct options {
    int64_t values[OPTIONS];
    int64_t priority;
    struct bytes backoff_steps; /* borrowed; absent unless BACKOFF was given as a list */
};

#define OPTION_NUMBERS_BYTES offsetof(struct options, backoff_steps)

/* A group's are the same, though it has only the limits and the pause. */
struct queue_settings {
    int64_t values[QUEUE_SETTINGS];
    struct bytes backoff_steps;
};

extern const struct field option_fields[], setting_fields[];

/* Not by memcmp, whose wide loads would wait for options that have only just been written. */
static inline bool options_equal(const struct options *a, const struct options *b)
{
    for (size_t i = 0; i < OPTIONS; i++) {
        if (a->values[i] != b->values[i])
            return false;
    }
    return a->priority == b->priority && bytes_equal(a->backoff_steps, b->backoff_steps);
}

extern const struct queue_settings no_settings;

bool settings_equal(const struct queue_settings *a, const struct queue_settings *b);

/* Makes `*kept` a copy of the settings, or no_settings itself, and frees what it was. */
void settings_keep(const struct queue_settings **kept, const struct queue_settings *settings);

/* Until an elapsed time, or for good if that is NEVER_US. It shortens no pause that is in force. */
void settings_pause(struct queue_settings *settings, int64_t until_us);
void settings_resume(struct queue_settings *settings);

/* The value in force for a job that has none of its own. */
static inline int64_t queue_settings_option(const struct queue_settings *settings,
                                            enum option option)
{
    return settings->values[option] != UNSET ? settings->values[option]
                                             : option_fields[option].fallback;
}
