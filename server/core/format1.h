/*
 * Records in format 1, which is frozen: nothing here may change what it reads or writes. It is
 * written only to a database whose version has not been raised.
 */
#pragma once

#include "core/record.h"

/* The low three bits of a status's flags are the state. */
enum status_flag {
    STATE_MASK = 7,
    TIMER_ON_WALL = 1 << 3,
    HAS_SHOWN_DUE = 1 << 4,
    HAS_ATTEMPTS = 1 << 5,
    HAS_LEASE = 1 << 6,
    HAS_DUE = 1 << 7,
    HAS_TALLY = 1 << 8,
    HAS_ERROR = 1 << 9,
    HAS_RESULT = 1 << 10,
    IS_LAPSED = 1 << 11,
    IS_BACKOFF = 1 << 12,
    DROPS_RESULT = 1 << 13,
    STATUS_FLAGS = (1 << 14) - 1
};

/* The low bits of a job's flags say which options follow. */
enum job_flag {
    HAS_PRIORITY = 1 << 5,
    HAS_SCHEDULE = 1 << 6,
    JOB_FLAGS = (1 << 7) - 1
};

enum schedule_flag {
    FROM_MASK = 3,
    IS_CATCHUP = 1 << 2,
    IS_STOPONFAIL = 1 << 3,
    SCHEDULE_FLAGS = (1 << 4) - 1
};

/* The values that a mask can announce, in the order of its bits. */
enum format1_value {
    FORMAT1_LEASE,
    FORMAT1_ATTEMPTS,
    FORMAT1_BACKOFF,
    FORMAT1_KEEP,
    FORMAT1_MAXLATE,
    FORMAT1_OPTIONS,
    FORMAT1_MAXLEN = FORMAT1_MAXLATE,
    FORMAT1_CONCURRENCY,
    FORMAT1_RATE,
    FORMAT1_RATE_SPAN,
    FORMAT1_KEEPDEAD,
    FORMAT1_PAUSED,
    FORMAT1_SETTINGS
};

void format1_encode(struct buffer *out, const struct record *record);
bool format1_decode(struct decoder *in, struct zones *zones, struct record *record,
                    struct record_space *space, struct failure *failure);
