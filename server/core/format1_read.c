#include "core/format1.h"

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
    return (int64_t)decode_unsigned(in, (uint64_t)1 << 61);
}

static struct now decode_now(struct decoder *in)
{
    struct now now;

    now.elapsed.us = decode_time(in);
    now.wall.us = decode_time(in);
    return now;
}

static void decode_present(struct decoder *in, uint64_t mask, int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = mask >> i & 1 ? (int64_t)decode_unsigned(in, TIME_BOUND_US / 2) : UNSET;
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
    job->notes = (struct notes){.drops_result = flags & DROPS_RESULT};
    job->notes.error = flags & HAS_ERROR ? decode_bytes(in, ERROR_MAX_BYTES) : NO_BYTES;
    job->notes.result = flags & HAS_RESULT ? decode_bytes(in, TEXT_MAX_BYTES) : NO_BYTES;
    in->bad |=
        status->state >= JOB_STATES || (!state_is_waiting(status->state) && flags & TIMER_ON_WALL);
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

static bool decode_definition(struct decoder *in, struct zones *zones, struct job_spec *job,
                              struct failure *failure)
{
    uint64_t flags = decode_unsigned(in, JOB_FLAGS);
    int64_t values[FORMAT1_OPTIONS];

    job->created_ms = decode_signed(in, FIRST_WALL_US / 1000, LAST_WALL_US / 1000);
    job->payload = decode_bytes(in, TEXT_MAX_BYTES);
    decode_present(in, flags, values, FORMAT1_OPTIONS);
    job->group = NO_BYTES;
    job->parentage = (struct parentage){0};
    job->options = NO_OPTIONS;
    job->options.values[OPTION_LEASE] = values[FORMAT1_LEASE];
    job->options.values[OPTION_ATTEMPTS] = values[FORMAT1_ATTEMPTS];
    job->options.values[OPTION_BACKOFF] = values[FORMAT1_BACKOFF];
    job->options.values[OPTION_KEEP] = values[FORMAT1_KEEP];
    job->options.values[OPTION_MAXLATE] = values[FORMAT1_MAXLATE];
    job->options.priority =
        flags & HAS_PRIORITY ? decode_signed(in, -PRIORITY_MAX, PRIORITY_MAX) : 0;
    in->bad |= job->options.values[OPTION_LEASE] == 0 || job->options.values[OPTION_MAXLATE] == 0;
    return !(flags & HAS_SCHEDULE) || decode_schedule(in, zones, job, failure);
}

static void decode_settings(struct decoder *in, struct queue_settings *settings)
{
    int64_t values[FORMAT1_SETTINGS];

    decode_present(in, decode_unsigned(in, BIT(FORMAT1_SETTINGS) - 1), values, FORMAT1_SETTINGS);

    int64_t rate = values[FORMAT1_RATE];
    int64_t span_us = values[FORMAT1_RATE_SPAN];

    in->bad |= values[FORMAT1_LEASE] == 0 || rate == 0 || rate > RATE_MAX ||
               (rate != UNSET && (span_us < MILLISECONDS(1) || span_us > LONGEST_DURATION_US));
    *settings = no_settings;
    settings->values[QUEUE_LEASE] = values[FORMAT1_LEASE];
    settings->values[QUEUE_ATTEMPTS] = values[FORMAT1_ATTEMPTS];
    settings->values[QUEUE_BACKOFF] = values[FORMAT1_BACKOFF];
    settings->values[QUEUE_KEEP] = values[FORMAT1_KEEP];
    settings->values[QUEUE_MAXLEN] = values[FORMAT1_MAXLEN];
    settings->values[QUEUE_CONCURRENCY] = values[FORMAT1_CONCURRENCY];
    settings->values[QUEUE_RATE] = rate == UNSET || in->bad ? UNSET : rate_of(rate, span_us);
    settings->values[QUEUE_KEEPDEAD] = values[FORMAT1_KEEPDEAD];
    settings->values[QUEUE_PAUSED] = values[FORMAT1_PAUSED];
}

static void decode_sweep(struct decoder *in, struct sweep *sweep)
{
    *sweep = (struct sweep){.kind = (enum sweep_kind)decode_unsigned(in, SWEEP_DELETE)};
    sweep->states = (unsigned)decode_unsigned(in, ALL_STATES);
    sweep->at = decode_now(in);
    in->bad |= sweep->kind == SWEEP_NONE ||
               (sweep->kind == SWEEP_RETRY && sweep->states != 1u << JOB_DEAD);
}

bool format1_decode(struct decoder *in, struct zones *zones, struct record *record,
                    struct record_space *space, struct failure *failure)
{
    record->type = (enum record_type)decode_unsigned(in, RECORD_SWEEP);
    record->queue = decode_bytes(in, NAME_MAX_BYTES);
    if (record->type == RECORD_QUEUE) {
        record->settings = &space->settings;
        decode_settings(in, &space->settings);
    } else if (record->type == RECORD_SWEEP) {
        decode_sweep(in, record->sweep = &space->sweep);
    } else {
        record->job = &space->job;
        record->job->serial = decode_unsigned(in, UINT64_MAX);
        record->job->id = decode_bytes(in, NAME_MAX_BYTES);
        in->bad |= record->job->serial == 0;
        if (record_is_full(record->type) && !decode_definition(in, zones, record->job, failure))
            return false;
        if (record_is_full(record->type) || record->type == RECORD_STATUS)
            decode_status(in, record->job);
    }
    return (!in->bad && record->type && record->queue.size > 0) ||
           fail(failure, "a record is malformed");
}
