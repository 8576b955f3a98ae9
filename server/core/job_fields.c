#include "core/job_fields.h"

#define OLD FIELD_IN_FORMAT_1
#define SHOWN FIELD_SHOWN_IF_ABSENT

/* Tags below 32 take one byte, and are for what many records hold. */

const struct field status_fields[] = {
    {NULL, 1, MEMBER(status, state), FIELD_INTEGER, OLD, .least = JOB_LEASED,
     .most = JOB_STATES - 1},
    {NULL, 2, MEMBER(status, due), FIELD_INSTANT, .flags = OLD},
    {NULL, 3, MEMBER(status, shown_due), FIELD_TIME, .flags = OLD},
    {"attempt", 4, MEMBER(status, attempt), FIELD_INTEGER, OLD | SHOWN, .most = UINT32_MAX},
    {NULL, 5, MEMBER(status, lapses), FIELD_INTEGER, OLD, .most = UINT32_MAX},
    {NULL, 6, MEMBER(status, lapsed), FIELD_FLAG, .flags = OLD},
    {NULL, 7, MEMBER(status, backoff), FIELD_FLAG, .flags = OLD},
    {NULL, 8, MEMBER(status, lease.receipt), FIELD_INTEGER, OLD, .least = INT64_MIN,
     .most = INT64_MAX},
    {NULL, 9, MEMBER(status, lease.taken.elapsed), FIELD_INTEGER, OLD, .least = -TIME_BOUND_US,
     .most = TIME_BOUND_US},
    {NULL, 10, MEMBER(status, lease.taken.wall), FIELD_INTEGER, OLD, .least = -TIME_BOUND_US,
     .most = TIME_BOUND_US},
    {NULL, 11, MEMBER(status, lease.length_us), FIELD_DURATION, OLD, .least = 1},
    {NULL, 22, MEMBER(status, kept_open), FIELD_FLAG, .flags = FIELD_MAY_SKIP},
    {NULL, 28, MEMBER(status, lease.ready_after_us), FIELD_INTEGER, FIELD_MAY_SKIP,
     .least = -2 * TIME_BOUND_US, .most = 2 * TIME_BOUND_US},
    {0},
};

const struct field marks_fields[] = {
    {"paused-since", 40, MEMBER(marks, paused_since), .kind = FIELD_INSTANT},
    {"paused-until", 41, MEMBER(marks, paused_until), .kind = FIELD_INSTANT},
    {"passes-pause", 42, MEMBER(marks, passes_pause), .kind = FIELD_FLAG},
    {"planned-due", 43, MEMBER(marks, planned_due), .kind = FIELD_INSTANT},
    {"first-enqueued", 44, MEMBER(marks, first_enqueued), .kind = FIELD_INSTANT},
    {NULL, 45, MEMBER(marks, awaits_children), .kind = FIELD_FLAG},
    {NULL, 46, MEMBER(marks, awaited_children), .kind = FIELD_FLAG},
    {0},
};

const struct field notes_fields[] = {
    {"error", 12, MEMBER(notes, error), FIELD_TEXT, OLD, .most = ERROR_MAX_BYTES},
    {"result", 13, MEMBER(notes, result), FIELD_TEXT, OLD | FIELD_LONG, .most = TEXT_MAX_BYTES},
    {NULL, 14, MEMBER(notes, drops_result), FIELD_FLAG, .flags = OLD},
    {"moves-to", 23, MEMBER(notes, moves_to), FIELD_TEXT, .most = NAME_MAX_BYTES},
    {"progress", 29, MEMBER(notes, progress), FIELD_TEXT, .most = PROGRESS_MAX_BYTES},
    {NULL, 30, MEMBER(notes, drops_progress), .kind = FIELD_FLAG},
    {0},
};

const struct field spec_fields[] = {
    [SPEC_GROUP] = {"group", 21, MEMBER(job_spec, group), FIELD_TEXT, .most = NAME_MAX_BYTES},
    {0},
};

const struct field parentage_fields[] = {
    {NULL, 31, MEMBER(parentage, family), FIELD_INTEGER, .least = 1, .most = INT64_MAX},
    {NULL, 47, MEMBER(parentage, optional), .kind = FIELD_FLAG},
    {NULL, 60, MEMBER(parentage, cancelled), .kind = FIELD_FLAG},
    {0},
};

const struct field tally_fields[] = {
    [TALLY_SLOT] = {"slot", 32, MEMBER(tally, slot), FIELD_INSTANT, .flags = OLD},
    {"last-slot", 33, MEMBER(tally, last_slot), FIELD_TIME, .flags = FIELD_MAY_SKIP},
    {"runs", 34, MEMBER(tally, runs), FIELD_COUNTER, OLD | SHOWN, .most = COUNT_MAX},
    {"failures", 35, MEMBER(tally, failures), FIELD_COUNTER, OLD | SHOWN, .most = COUNT_MAX},
    {"missed", 36, MEMBER(tally, missed), FIELD_COUNTER, OLD | SHOWN, .most = COUNT_MAX},
    {"last-success", 37, MEMBER(tally, last_success), FIELD_TIME, .flags = OLD},
    {"last-failure", 38, MEMBER(tally, last_failure), FIELD_TIME, .flags = OLD},
    {"extra-runs", 39, MEMBER(tally, extra_runs), FIELD_COUNTER, .most = COUNT_MAX},
    {0},
};

const struct field schedule_fields[] = {
    [SCHEDULE_EVERY] = {"every", 48, MEMBER(schedule, every_us), FIELD_DURATION, OLD, .least = 1},
    [SCHEDULE_FROM] = {"from", 49, MEMBER(schedule, from), FIELD_CHOICE, OLD | SHOWN,
                       .choices = CHOICES("DUE", "TAKE", "ACK")},
    [SCHEDULE_CRON] = {"cron", 50, MEMBER(schedule, cron_text), FIELD_TEXT, OLD,
                       .most = CRON_TEXT_MAX_BYTES},
    [SCHEDULE_TZ] = {"tz", 51, MEMBER(schedule, zone_name), FIELD_TEXT, OLD,
                     .most = NAME_MAX_BYTES},
    [SCHEDULE_AT] = {"at", 52, MEMBER(schedule, at), FIELD_TIME, .flags = OLD},
    [SCHEDULE_CATCHUP] = {"catchup", 53, MEMBER(schedule, catchup), FIELD_FLAG,
                          .flags = OLD | SHOWN},
    [SCHEDULE_TIMES] = {"times", 54, MEMBER(schedule, times), FIELD_INTEGER, OLD, .least = 1,
                        .most = COUNT_MAX},
    [SCHEDULE_UNTIL] = {"until", 55, MEMBER(schedule, until), FIELD_TIME, .flags = OLD},
    [SCHEDULE_STOPONFAIL] = {"stoponfail", 56, MEMBER(schedule, stoponfail), FIELD_FLAG,
                             .flags = OLD | SHOWN},
    [SCHEDULE_CALENDAR] = {"calendar", 57, MEMBER(schedule, calendar_text), FIELD_TEXT,
                           .most = NAME_MAX_BYTES},
    [SCHEDULE_LOCAL_AT] = {"local-at", 58, MEMBER(schedule, local_at), .kind = FIELD_TIME},
    {NULL, 59, MEMBER(schedule, offset_us), FIELD_DURATION, .least = 1},
    {0},
};

bool job_needs_format_2(const struct job_spec *job)
{
    return fields_need_format_2(spec_fields, job) ||
           fields_need_format_2(option_fields, &job->options) ||
           fields_need_format_2(status_fields, &job->status) ||
           fields_need_format_2(marks_fields, &job->status.marks) ||
           fields_need_format_2(notes_fields, &job->notes) ||
           (job->schedule && ((job->schedule->cron && cron_is_extended(job->schedule->cron)) ||
                              fields_need_format_2(schedule_fields, job->schedule) ||
                              fields_need_format_2(tally_fields, &job->status.tally)));
}
