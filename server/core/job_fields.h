/* The fields of a job besides its options, each table named for the struct that it describes. */
#pragma once

#include "core/schedule.h"

enum schedule_field {
    SCHEDULE_EVERY,
    SCHEDULE_FROM,
    SCHEDULE_CRON,
    SCHEDULE_TZ,
    SCHEDULE_AT,
    SCHEDULE_CATCHUP,
    SCHEDULE_TIMES,
    SCHEDULE_UNTIL,
    SCHEDULE_STOPONFAIL,
    SCHEDULE_CALENDAR,
    SCHEDULE_LOCAL_AT
};

enum spec_field {
    SPEC_GROUP
};

enum tally_field {
    TALLY_SLOT
};

extern const struct field spec_fields[], schedule_fields[], status_fields[], tally_fields[],
    marks_fields[], notes_fields[], parentage_fields[];

/* Whether format 1 would lose something of the job. */
bool job_needs_format_2(const struct job_spec *job);
