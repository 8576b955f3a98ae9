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
    HAS_PRIORITY = 1 << OPTIONS,
    HAS_SCHEDULE = 1 << (OPTIONS + 1),
    JOB_FLAGS = (1 << (OPTIONS + 2)) - 1
};

enum schedule_flag {
    FROM_MASK = 3,
    IS_CATCHUP = 1 << 2,
    IS_STOPONFAIL = 1 << 3,
    SCHEDULE_FLAGS = (1 << 4) - 1
};

#define COUNT_MAX ((uint64_t)1 << 62)
#define TEXT_MAX_BYTES ((size_t)1 << 30)

static uint64_t flag_if(bool condition, uint64_t flag)
{
    return condition ? flag : 0;
}

/* A time that may be NEVER_US is preceded by whether it is there. */
static void encode_optional(struct buffer *out, int64_t time_us)
{
    encode_unsigned(out, time_us != NEVER_US);
    if (time_us != NEVER_US)
        encode_signed(out, time_us);
}

static int64_t decode_time(struct decoder *in)
{
    return decode_signed(in, -TIME_BOUND_US, TIME_BOUND_US);
}

static int64_t decode_optional(struct decoder *in)
{
    return decode_unsigned(in, 1) ? decode_time(in) : NEVER_US;
}

static int64_t decode_count(struct decoder *in)
{
    return (int64_t)decode_unsigned(in, COUNT_MAX / 2);
}

static void encode_now(struct buffer *out, struct now now)
{
    encode_signed(out, now.elapsed.us);
    encode_signed(out, now.wall.us);
}

static struct now decode_now(struct decoder *in)
{
    struct now now;

    now.elapsed.us = decode_time(in);
    now.wall.us = decode_time(in);
    return now;
}

static uint64_t present_mask(const int64_t *values, size_t count)
{
    uint64_t mask = 0;

    for (size_t i = 0; i < count; i++)
        mask |= flag_if(values[i] != UNSET, (uint64_t)1 << i);
    return mask;
}

static void encode_present(struct buffer *out, const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] != UNSET)
            encode_unsigned(out, (uint64_t)values[i]);
    }
}

static void decode_present(struct decoder *in, uint64_t mask, int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = mask >> i & 1 ? (int64_t)decode_unsigned(in, TIME_BOUND_US / 2) : UNSET;
}

static void encode_tally(struct buffer *out, const struct tally *tally)
{
    encode_unsigned(out, tally->slot.clock);
    encode_optional(out, tally->slot.us);
    encode_unsigned(out, (uint64_t)tally->runs);
    encode_unsigned(out, (uint64_t)tally->failures);
    encode_unsigned(out, (uint64_t)tally->missed);
    encode_optional(out, tally->last_success.us);
    encode_optional(out, tally->last_failure.us);
}

static void decode_tally(struct decoder *in, struct tally *tally)
{
    tally->slot.clock = (enum clock)decode_unsigned(in, WALL);
    tally->slot.us = decode_optional(in);
    tally->runs = decode_count(in);
    tally->failures = decode_count(in);
    tally->missed = decode_count(in);
    tally->last_success.us = decode_optional(in);
    tally->last_failure.us = decode_optional(in);
}

static uint64_t status_flags(const struct job_spec *job)
{
    const struct status *status = &job->status;

    return (state_is_waiting(status->state) ? JOB_DELAYED : status->state) |
           flag_if(status->timer.clock == WALL, TIMER_ON_WALL) |
           flag_if(status->shown_due.us != NEVER_US, HAS_SHOWN_DUE) |
           flag_if(status->attempt || status->lapses, HAS_ATTEMPTS) |
           flag_if(status->lease.length_us, HAS_LEASE) |
           flag_if(!instant_equal(status->due, status->timer), HAS_DUE) |
           flag_if(job->schedule, HAS_TALLY) | flag_if(job->notes.error.data, HAS_ERROR) |
           flag_if(job->notes.result.data, HAS_RESULT) | flag_if(status->lapsed, IS_LAPSED) |
           flag_if(status->backoff, IS_BACKOFF) | flag_if(job->notes.drops_result, DROPS_RESULT);
}

static void encode_status(struct buffer *out, const struct job_spec *job)
{
    const struct status *status = &job->status;
    uint64_t flags = status_flags(job);

    encode_unsigned(out, flags);
    encode_signed(out, status->timer.us);
    if (flags & HAS_SHOWN_DUE)
        encode_signed(out, status->shown_due.us);
    if (flags & HAS_ATTEMPTS) {
        encode_unsigned(out, status->attempt);
        encode_unsigned(out, status->lapses);
    }
    if (flags & HAS_LEASE) {
        encode_unsigned(out, status->lease.receipt);
        encode_now(out, status->lease.taken);
        encode_signed(out, status->lease.length_us);
    }
    if (flags & HAS_DUE) {
        encode_unsigned(out, status->due.clock);
        encode_signed(out, status->due.us);
    }
    if (flags & HAS_TALLY)
        encode_tally(out, &status->tally);
    if (flags & HAS_ERROR)
        encode_bytes(out, job->notes.error);
    if (flags & HAS_RESULT)
        encode_bytes(out, job->notes.result);
}

static void decode_status(struct decoder *in, struct job_spec *job)
{
    struct status *status = &job->status;
    uint64_t flags = decode_unsigned(in, STATUS_FLAGS);

    *status =
        status_due_at((struct instant){decode_time(in), flags & TIMER_ON_WALL ? WALL : ELAPSED});
    status->state = flags & STATE_MASK;
    status->lapsed = flags & IS_LAPSED;
    status->backoff = flags & IS_BACKOFF;
    if (flags & HAS_SHOWN_DUE)
        status->shown_due.us = decode_time(in);
    if (flags & HAS_ATTEMPTS) {
        status->attempt = (uint32_t)decode_unsigned(in, UINT32_MAX);
        status->lapses = (uint32_t)decode_unsigned(in, UINT32_MAX);
    }
    if (flags & HAS_LEASE) {
        status->lease.receipt = decode_unsigned(in, UINT64_MAX);
        status->lease.taken = decode_now(in);
        status->lease.length_us = decode_signed(in, 1, LONGEST_DURATION_US);
    }
    if (flags & HAS_DUE) {
        status->due.clock = (enum clock)decode_unsigned(in, WALL);
        status->due.us = decode_time(in);
    }
    if (flags & HAS_TALLY)
        decode_tally(in, &status->tally);
    job->notes.drops_result = flags & DROPS_RESULT;
    job->notes.error = flags & HAS_ERROR ? decode_bytes(in, ERROR_MAX_BYTES) : NO_BYTES;
    job->notes.result = flags & HAS_RESULT ? decode_bytes(in, TEXT_MAX_BYTES) : NO_BYTES;
    in->bad |=
        status->state >= JOB_STATES || (!state_is_waiting(status->state) && flags & TIMER_ON_WALL);
}

static void encode_schedule(struct buffer *out, const struct schedule *schedule)
{
    encode_unsigned(out, schedule->from | flag_if(schedule->catchup, IS_CATCHUP) |
                             flag_if(schedule->stoponfail, IS_STOPONFAIL));
    encode_unsigned(out, (uint64_t)schedule->every_us);
    encode_bytes(out, schedule->cron_text);
    encode_bytes(out, bytes_of(schedule->zone ? zone_name(schedule->zone) : ""));
    encode_optional(out, schedule->at.us);
    encode_optional(out, schedule->until.us);
    encode_unsigned(out, (uint64_t)schedule->times);
}

static bool decode_schedule(struct decoder *in, struct zones *zones, struct job_spec *job,
                            struct failure *failure)
{
    uint64_t flags = decode_unsigned(in, SCHEDULE_FLAGS);
    struct schedule fields = {.from = flags & FROM_MASK,
                              .catchup = flags & IS_CATCHUP,
                              .stoponfail = flags & IS_STOPONFAIL};

    fields.every_us = (int64_t)decode_unsigned(in, LONGEST_DURATION_US);
    fields.cron_text = decode_bytes(in, CRON_TEXT_MAX_BYTES);

    struct bytes zone = decode_bytes(in, NAME_MAX_BYTES);

    fields.at.us = decode_optional(in);
    fields.until.us = decode_optional(in);
    fields.times = (int64_t)decode_unsigned(in, INT64_MAX);
    in->bad |= fields.from >= PERIOD_FROMS || (!fields.every_us && fields.from != FROM_DUE);
    if (in->bad)
        return true;
    if (zone.size > 0)
        fields.zone = zone_find_stored(zones, zone);
    job->schedule = schedule_new(&fields, failure);
    return job->schedule != NULL;
}

static void encode_definition(struct buffer *out, const struct job_spec *job)
{
    encode_unsigned(out, present_mask(job->options.values, OPTIONS) |
                             flag_if(job->options.priority, HAS_PRIORITY) |
                             flag_if(job->schedule, HAS_SCHEDULE));
    encode_signed(out, job->created_ms);
    encode_bytes(out, job->payload);
    encode_present(out, job->options.values, OPTIONS);
    if (job->options.priority)
        encode_signed(out, job->options.priority);
    if (job->schedule)
        encode_schedule(out, job->schedule);
}

static bool decode_definition(struct decoder *in, struct zones *zones, struct job_spec *job,
                              struct failure *failure)
{
    uint64_t flags = decode_unsigned(in, JOB_FLAGS);

    job->created_ms = decode_signed(in, FIRST_WALL_US / 1000, LAST_WALL_US / 1000);
    job->payload = decode_bytes(in, TEXT_MAX_BYTES);
    decode_present(in, flags, job->options.values, OPTIONS);
    job->options.priority =
        flags & HAS_PRIORITY ? decode_signed(in, -PRIORITY_MAX, PRIORITY_MAX) : 0;
    in->bad |= job->options.values[OPTION_LEASE] == 0 || job->options.values[OPTION_MAXLATE] == 0;
    return !(flags & HAS_SCHEDULE) || decode_schedule(in, zones, job, failure);
}

static bool is_full(enum record_type type)
{
    return type == RECORD_JOB || type == RECORD_REPLACEMENT;
}

void record_encode(struct buffer *out, const struct record *record)
{
    encode_unsigned(out, record->type);
    encode_bytes(out, record->queue);
    if (record->type == RECORD_QUEUE) {
        encode_unsigned(out, present_mask(record->settings->values, QUEUE_SETTINGS));
        encode_present(out, record->settings->values, QUEUE_SETTINGS);
    } else if (record->type == RECORD_SWEEP) {
        encode_unsigned(out, record->sweep->kind);
        encode_unsigned(out, record->sweep->states);
        encode_now(out, record->sweep->at);
    } else {
        encode_unsigned(out, record->job->serial);
        encode_bytes(out, record->job->id);
        if (is_full(record->type))
            encode_definition(out, record->job);
        if (is_full(record->type) || record->type == RECORD_STATUS)
            encode_status(out, record->job);
    }
}

static void decode_settings(struct decoder *in, struct queue_settings *settings)
{
    int64_t *values = settings->values;

    decode_present(in, decode_unsigned(in, (1 << QUEUE_SETTINGS) - 1), values, QUEUE_SETTINGS);
    in->bad |= values[OPTION_LEASE] == 0 || values[QUEUE_RATE] == 0 ||
               (values[QUEUE_RATE] != UNSET && values[QUEUE_RATE_SPAN] <= 0);
}

static void decode_sweep(struct decoder *in, struct sweep *sweep)
{
    sweep->kind = (enum sweep_kind)decode_unsigned(in, SWEEP_DELETE);
    sweep->states = (unsigned)decode_unsigned(in, ALL_STATES);
    sweep->at = decode_now(in);
    in->bad |= sweep->kind == SWEEP_NONE ||
               (sweep->kind == SWEEP_RETRY && sweep->states != 1u << JOB_DEAD);
}

bool record_decode(struct decoder *in, struct zones *zones, struct record *record,
                   struct record_space *space, struct failure *failure)
{
    space->job.schedule = NULL;
    record->type = (enum record_type)decode_unsigned(in, RECORD_TYPES - 1);
    record->queue = decode_bytes(in, NAME_MAX_BYTES);
    if (record->type == RECORD_QUEUE) {
        decode_settings(in, record->settings = &space->settings);
    } else if (record->type == RECORD_SWEEP) {
        decode_sweep(in, record->sweep = &space->sweep);
    } else {
        record->job = &space->job;
        record->job->serial = decode_unsigned(in, UINT64_MAX);
        record->job->id = decode_bytes(in, NAME_MAX_BYTES);
        in->bad |= record->job->serial == 0;
        if (is_full(record->type) && !decode_definition(in, zones, record->job, failure))
            return false;
        if (is_full(record->type) || record->type == RECORD_STATUS)
            decode_status(in, record->job);
    }
    return (!in->bad && record->type && record->queue.size > 0) ||
           fail(failure, "a record is malformed");
}
