#include "core/format2.h"

#include "core/job_fields.h"
#include "core/tagged.h"

#include <inttypes.h>

/* A record starts with its head: twice its type, plus these. */
enum {
    HEAD_MAY_SKIP = 1,
    HEAD_BASE = FORMAT2_FIRST_HEAD - 2 * RECORD_JOB
};

/* About what a record holds besides its texts, to tell how wide its length will be. */
enum {
    USUAL_BYTES = 32
};

const struct field sweep_fields[] = {
    {NULL, 96, MEMBER(sweep, kind), FIELD_INTEGER, .least = SWEEP_PURGE, .most = SWEEP_DELETE},
    {NULL, 97, MEMBER(sweep, states), FIELD_INTEGER, .most = ALL_STATES},
    {NULL, 98, MEMBER(sweep, at.elapsed), FIELD_INTEGER, .least = -TIME_BOUND_US,
     .most = TIME_BOUND_US},
    {NULL, 99, MEMBER(sweep, at.wall), FIELD_INTEGER, .least = -TIME_BOUND_US,
     .most = TIME_BOUND_US},
    {NULL, 100, MEMBER(sweep, group), FIELD_TEXT, .most = NAME_MAX_BYTES},
    {0},
};

const struct field history_fields[] = {
    {NULL, 101, MEMBER(history_change, drops_newest), .kind = FIELD_FLAG},
    {NULL, 102, MEMBER(history_change, kept), FIELD_INTEGER, .most = HISTORY_MAX},
    {NULL, 103, MEMBER(history_change, entries), FIELD_TEXT, .most = TEXT_MAX_BYTES},
    {0},
};

const struct field family_fields[] = {
    {NULL, 104, MEMBER(family_tally, number), FIELD_INTEGER, .least = 1, .most = INT64_MAX},
    {NULL, 105, MEMBER(family_tally, pending), FIELD_COUNTER, .most = COUNT_MAX},
    {NULL, 106, MEMBER(family_tally, missing), FIELD_COUNTER, .most = COUNT_MAX},
    {NULL, 107, MEMBER(family_tally, cancelled), .kind = FIELD_FLAG},
    {NULL, 108, MEMBER(family_tally, let_go_at), FIELD_TIME, .flags = FIELD_MAY_SKIP},
    {0},
};

static bool has_status(enum record_type type)
{
    return record_is_full(type) || type == RECORD_STATUS;
}

/* Being ready is not stored, nor a due time that is the timer. */
static void encode_status(struct buffer *out, struct status status)
{
    if (state_is_waiting(status.state))
        status.state = JOB_DELAYED;
    if (instant_equal(status.due, status.timer))
        status.due.us = NEVER_US;
    tagged_encode(out, status_fields, &status);
    if (!marks_are_absent(&status.marks))
        tagged_encode(out, marks_fields, &status.marks);
}

__attribute__((flatten)) static void encode_job(struct buffer *out, enum record_type type,
                                                const struct job_spec *job)
{
    encode_unsigned(out, job->serial);
    encode_bytes(out, job->id);
    if (!has_status(type))
        return;
    if (record_is_full(type)) {
        encode_signed(out, job->created_ms);
        encode_bytes(out, job->payload);
    }
    encode_instant(out, job->status.timer);
    if (!status_is_plain(&job->status))
        encode_status(out, job->status);
    tagged_encode(out, notes_fields, &job->notes);
    if (job->schedule)
        tagged_encode(out, tally_fields, &job->status.tally);
    if (!record_is_full(type))
        return;
    tagged_encode(out, spec_fields, job);
    if (job->parentage.family)
        tagged_encode(out, parentage_fields, &job->parentage);
    if (!options_equal(&job->options, &NO_OPTIONS))
        tagged_encode(out, option_fields, &job->options);
    if (job->schedule)
        tagged_encode(out, schedule_fields, job->schedule);
}

/* Written for each child that comes or is done. */
__attribute__((flatten)) static void encode_family(struct buffer *out,
                                                   const struct family_tally *tally)
{
    tagged_encode(out, family_fields, tally);
}

void format2_encode(struct buffer *out, const struct record *record)
{
    size_t expected = USUAL_BYTES + (record_is_full(record->type) ? record->job->payload.size : 0);

    encode_unsigned(out, HEAD_BASE + 2 * record->type +
                             (record->type == RECORD_HISTORY ? HEAD_MAY_SKIP : 0));

    struct length_mark mark = encode_length_begin(out, expected);

    encode_bytes(out, record->queue);
    if (record->type == RECORD_GROUP)
        encode_bytes(out, record->group);
    if (record->type == RECORD_QUEUE || record->type == RECORD_GROUP)
        tagged_encode(out, setting_fields, record->settings);
    else if (record->type == RECORD_SWEEP)
        tagged_encode(out, sweep_fields, record->sweep);
    else
        encode_job(out, record->type, record->job);
    if (record->type == RECORD_HISTORY)
        tagged_encode(out, history_fields, record->history);
    if (record->type == RECORD_FAMILY)
        encode_family(out, record->family);
    encode_length_end(out, mark);
}

/* What is read of one record. */
struct reading {
    struct decoder in;
    uint64_t unknown_tag;
    struct schedule schedule;
    bool has_schedule;
};

static void decode_part(struct reading *reading, const struct field *table, void *base)
{
    reading->unknown_tag =
        tagged_decode(&reading->in, &(struct tagged_part){table, base, false}, 1);
}

static void decode_job_fields(struct reading *reading, enum record_type type, struct job_spec *job)
{
    struct tagged_part parts[] = {{status_fields, &job->status, false},
                                  {marks_fields, &job->status.marks, false},
                                  {notes_fields, &job->notes, false},
                                  {tally_fields, &job->status.tally, false},
                                  {spec_fields, job, false},
                                  {parentage_fields, &job->parentage, false},
                                  {option_fields, &job->options, false},
                                  {schedule_fields, &reading->schedule, false}};
    const struct tagged_part *schedule = &parts[G_N_ELEMENTS(parts) - 1];

    reading->schedule = NO_SCHEDULE;
    reading->unknown_tag = tagged_decode(&reading->in, parts, G_N_ELEMENTS(parts));
    reading->has_schedule = schedule->found && record_is_full(type);
    reading->in.bad |= !state_is_waiting(job->status.state) && job->status.timer.clock == WALL;
    reading->in.bad |= job->status.marks.paused_until.clock == WALL;
}

static void decode_job(struct reading *reading, enum record_type type, struct job_spec *job)
{
    struct decoder *in = &reading->in;

    job->serial = decode_unsigned(in, UINT64_MAX);
    job->id = decode_bytes(in, NAME_MAX_BYTES);
    in->bad |= job->serial == 0;
    if (record_is_full(type)) {
        job->created_ms = decode_signed(in, FIRST_WALL_US / 1000, LAST_WALL_US / 1000);
        job->payload = decode_bytes(in, TEXT_MAX_BYTES);
    }
    status_init(&job->status, has_status(type) ? decode_instant(in) : (struct instant){0});
    job->status.tally.slot.us = NEVER_US;
    job->options = NO_OPTIONS;
    job->notes = NO_NOTES;
    job->group = NO_BYTES;
    job->parentage = (struct parentage){0};
    if (in->rest.size > 0 && type != RECORD_HISTORY && type != RECORD_FAMILY)
        decode_job_fields(reading, type, job);
}

static void decode_body(struct reading *reading, struct record *record, struct record_space *space)
{
    struct decoder *in = &reading->in;

    record->queue = decode_bytes(in, NAME_MAX_BYTES);
    in->bad |= record->queue.size == 0;
    if (record->type == RECORD_GROUP)
        record->group = decode_bytes(in, NAME_MAX_BYTES);
    if (record->type == RECORD_QUEUE || record->type == RECORD_GROUP) {
        space->settings = no_settings;
        record->settings = &space->settings;
        decode_part(reading, setting_fields, &space->settings);
    } else if (record->type == RECORD_SWEEP) {
        space->sweep = (struct sweep){0};
        decode_part(reading, sweep_fields, record->sweep = &space->sweep);
        in->bad |= space->sweep.kind == SWEEP_NONE ||
                   (space->sweep.kind == SWEEP_RETRY && space->sweep.states != 1U << JOB_DEAD);
    } else {
        decode_job(reading, record->type, record->job = &space->job);
    }
    if (record->type == RECORD_HISTORY) {
        space->history = (struct history_change){0};
        record->history = &space->history;
        decode_part(reading, history_fields, &space->history);
        in->bad |= !history_change_is_sound(record->history);
    } else if (record->type == RECORD_FAMILY) {
        space->family = NEW_TALLY(0);
        record->family = &space->family;
        decode_part(reading, family_fields, &space->family);
        in->bad |= space->family.number == 0;
    }
}

static bool make_schedule(struct schedule *fields, struct zones *zones, struct job_spec *job,
                          struct failure *failure)
{
    if (!fields->every_us &&
        (fields->from != FROM_DUE || (!fields->cron_text.data && !fields->calendar_text.data)))
        return fail(failure, "a schedule is malformed");
    if (fields->zone_name.size > 0)
        fields->zone = zone_find_stored(zones, fields->zone_name);
    job->schedule = schedule_new(fields, failure);
    return job->schedule != NULL;
}

static enum decoding refuse_as_newer(struct failure *failure, const char *what, uint64_t number)
{
    fail(failure, "%s %" PRIu64 " was written by a newer version of delayq", what, number);
    return DECODED_NEWER;
}

enum decoding format2_decode(struct decoder *in, struct zones *zones, struct record *record,
                             struct record_space *space, struct failure *failure)
{
    uint64_t head = decode_unsigned(in, UINT32_MAX);
    uint64_t type = (head - HEAD_BASE) / 2;
    struct reading reading;

    reading.in.rest = decode_bytes(in, SIZE_MAX);
    reading.in.bad = in->bad || head < FORMAT2_FIRST_HEAD;
    reading.unknown_tag = 0;
    reading.has_schedule = false;
    if (!reading.in.bad && type >= RECORD_TYPES)
        return head & HEAD_MAY_SKIP ? DECODED_SKIPPED
                                    : refuse_as_newer(failure, "a record of type", type);
    record->type = (enum record_type)type;
    if (!reading.in.bad)
        decode_body(&reading, record, space);
    if (reading.unknown_tag)
        return refuse_as_newer(failure, "a field with tag", reading.unknown_tag);
    if (reading.in.bad) {
        fail(failure, "a record is malformed");
        return DECODED_BAD;
    }
    return !reading.has_schedule || make_schedule(&reading.schedule, zones, &space->job, failure)
               ? DECODED
               : DECODED_BAD;
}
