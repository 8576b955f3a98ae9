#include "core/format1.h"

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

static void encode_now(struct buffer *out, struct now now)
{
    encode_signed(out, now.elapsed.us);
    encode_signed(out, now.wall.us);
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

static void encode_definition(struct buffer *out, const struct job_spec *job)
{
    const int64_t *options = job->options.values;
    int64_t values[FORMAT1_OPTIONS] = {options[OPTION_LEASE], options[OPTION_ATTEMPTS],
                                       options[OPTION_BACKOFF], options[OPTION_KEEP],
                                       options[OPTION_MAXLATE]};

    encode_unsigned(out, present_mask(values, FORMAT1_OPTIONS) |
                             flag_if(job->options.priority, HAS_PRIORITY) |
                             flag_if(job->schedule, HAS_SCHEDULE));
    encode_signed(out, job->created_ms);
    encode_bytes(out, job->payload);
    encode_present(out, values, FORMAT1_OPTIONS);
    if (job->options.priority)
        encode_signed(out, job->options.priority);
    if (job->schedule)
        encode_schedule(out, job->schedule);
}

static void encode_settings(struct buffer *out, const int64_t *settings)
{
    int64_t rate = settings[QUEUE_RATE];
    int64_t values[FORMAT1_SETTINGS] = {settings[QUEUE_LEASE],
                                        settings[QUEUE_ATTEMPTS],
                                        settings[QUEUE_BACKOFF],
                                        settings[QUEUE_KEEP],
                                        settings[QUEUE_MAXLEN],
                                        settings[QUEUE_CONCURRENCY],
                                        rate == UNSET ? UNSET : rate_count(rate),
                                        rate == UNSET ? UNSET : rate_span_us(rate),
                                        settings[QUEUE_KEEPDEAD],
                                        settings[QUEUE_PAUSED]};

    encode_unsigned(out, present_mask(values, FORMAT1_SETTINGS));
    encode_present(out, values, FORMAT1_SETTINGS);
}

void format1_encode(struct buffer *out, const struct record *record)
{
    g_assert(record->type <= RECORD_SWEEP &&
             (record->type != RECORD_SWEEP || !record->sweep->group.data));
    encode_unsigned(out, record->type);
    encode_bytes(out, record->queue);
    if (record->type == RECORD_QUEUE) {
        encode_settings(out, record->settings->values);
    } else if (record->type == RECORD_SWEEP) {
        encode_unsigned(out, record->sweep->kind);
        encode_unsigned(out, record->sweep->states);
        encode_now(out, record->sweep->at);
    } else {
        encode_unsigned(out, record->job->serial);
        encode_bytes(out, record->job->id);
        if (record_is_full(record->type))
            encode_definition(out, record->job);
        if (record_is_full(record->type) || record->type == RECORD_STATUS)
            encode_status(out, record->job);
    }
}
