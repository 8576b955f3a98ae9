#include "core/job.h"

#include "core/queue.h"

#include <xxhash.h>

enum {
    /* What the allocator, a heap and the index of ids add to a job. */
    JOB_OVERHEAD_BYTES = 40,

    /* The most that the parts of a full record take, besides their texts. */
    PLAIN_RECORD_BYTES = 38,
    OPTIONS_RECORD_BYTES = 3 + 9 * OPTIONS,
    STATUS_RECORD_BYTES = 96,
    SCHEDULE_RECORD_BYTES = 192,

    SCHEDULE_MEMORY_BYTES = 256
};

uint64_t profile_hash(const struct table_node *node, uint64_t key)
{
    const struct profile *profile = CONTAINER_OF(node, struct profile, link);

    return XXH3_64bits_withSeed(&profile->options, sizeof profile->options,
                                key + (uintptr_t)profile->queue);
}

static struct profile *profile_acquire(struct queue *queue, const struct options *options)
{
    if (memcmp(options, &queue->plain.options, sizeof *options) == 0)
        return &queue->plain;

    struct table *profiles = &queue->core->profiles;
    struct profile wanted = {.queue = queue, .options = *options, .references = 1};

    for (struct table_node *node = table_chain(profiles, profile_hash(&wanted.link, profiles->key));
         node; node = node->next) {
        struct profile *profile = CONTAINER_OF(node, struct profile, link);

        if (profile->queue == queue && memcmp(&profile->options, options, sizeof *options) == 0) {
            profile->references++;
            return profile;
        }
    }

    struct profile *profile = g_memdup2(&wanted, sizeof wanted);

    table_add(profiles, &profile->link);
    queue->core->memory_bytes += (int64_t)sizeof *profile;
    return profile;
}

static void profile_release(struct profile *profile)
{
    if (profile == &profile->queue->plain || --profile->references > 0)
        return;
    table_remove(&profile->queue->core->profiles, &profile->link);
    profile->queue->core->memory_bytes -= (int64_t)sizeof *profile;
    g_free(profile);
}

struct job *job_new(struct queue *queue, const struct job_spec *spec)
{
    size_t before_id = spec->group.size > 0 ? sizeof(struct membership) : 0;
    struct job *job = g_malloc(MAX(
        offsetof(struct job, data) + before_id + spec->id.size + spec->payload.size, sizeof *job));

    job->place = (struct heap_node){.serial = spec->serial};
    job->profile = profile_acquire(queue, &spec->options);
    job->has_extra = job->lacks_zone = false;
    job->state = JOB_DELAYED;
    job->timer_us = 0;
    job->timer_clock = ELAPSED;
    job->record_batch = (uint32_t)queue->core->batch;
    job->created_low = (uint32_t)spec->created_ms;
    job->created_high = (int16_t)floor_div(spec->created_ms, (int64_t)1 << 32);
    job->id_bytes = (uint8_t)spec->id.size;
    job->payload_bytes = (uint32_t)spec->payload.size;
    job->has_group = before_id > 0;
    if (job->has_group)
        job_membership(job)->group = group_acquire(queue->groups, queue->core, spec->group);
    if (spec->id.size > 0)
        memcpy(job->data + before_id, spec->id.data, spec->id.size);
    memcpy(job->data + before_id + spec->id.size, spec->payload.data, spec->payload.size);
    if (spec->schedule || spec->options.values[OPTION_MAXLATE] != UNSET)
        job_extend(job)->schedule = schedule_retain(spec->schedule);
    job_set_status(job, &spec->status, spec->notes);
    return job;
}

void job_free(struct job *job)
{
    struct job_extra *extra = job_extra(job);

    if (job->has_group)
        group_release(job_queue(job)->groups, job_queue(job)->core, job_group(job));
    profile_release(job_profile(job));
    if (extra) {
        if (extra->replacement)
            job_free(extra->replacement);
        g_clear_pointer(&extra->worker, g_ref_string_release);
        schedule_release(extra->schedule);
        bytes_free(&extra->notes.error);
        bytes_free(&extra->notes.result);
        bytes_free(&extra->notes.moves_to);
        g_free(extra);
    }
    g_free(job);
}

struct job_extra *job_extend(struct job *job)
{
    if (job->has_extra)
        return job->extra;

    struct job_extra *extra = g_new(struct job_extra, 1);
    struct heap_node alarm = {.serial = job->place.serial};

    *extra = (struct job_extra){.job = job,
                                .profile = job->profile,
                                .status = job_status(job),
                                .alarms = {alarm, alarm},
                                .open_node = alarm};
    job->extra = extra;
    job->has_extra = true;
    return extra;
}

static void set_note(struct bytes *note, struct bytes text)
{
    if (!text.data)
        return;
    bytes_free(note);
    *note = bytes_copy(text);
}

void job_set_status(struct job *job, const struct status *status, struct notes notes)
{
    if (job->has_extra || !status_is_plain(status) || notes.error.data || notes.result.data ||
        notes.moves_to.data) {
        struct job_extra *extra = job_extend(job);

        extra->status = *status;
        set_note(&extra->notes.error, notes.error);
        if (notes.drops_result)
            bytes_free(&extra->notes.result);
        set_note(&extra->notes.result, notes.result);
        set_note(&extra->notes.moves_to, notes.moves_to);
    }
    job->state = status->state & 7;
    job->timer_us = status->timer.us;
    job->timer_clock = status->timer.clock & 1;
}

struct status job_status(const struct job *job)
{
    struct status status = job->has_extra ? job->extra->status : status_due_at(job_timer(job));

    status.state = job->state;
    return status;
}

struct job_spec job_spec(const struct job *job)
{
    return (struct job_spec){.serial = job->place.serial,
                             .id = job_stored_id(job),
                             .payload = job_payload(job),
                             .group = job_group_name(job),
                             .created_ms =
                                 job->created_high * ((int64_t)1 << 32) + job->created_low,
                             .options = job_profile(job)->options,
                             .schedule = job_schedule(job),
                             .status = job_status(job),
                             .notes = job->has_extra ? job->extra->notes : NO_NOTES};
}

struct bytes job_id(const struct job *job, struct token *token)
{
    return job->id_bytes ? job_stored_id(job) : token_for_id(job->place.serial, token);
}

int64_t job_option(const struct job *job, enum option option)
{
    const struct profile *profile = job_profile(job);
    int64_t own = profile->options.values[option];

    return own != UNSET || option >= OPTIONS_INHERITED ? own : queue_option(profile->queue, option);
}

struct bytes job_error(const struct job *job)
{
    if (!job->has_extra)
        return NO_BYTES;
    return job->extra->status.lapses > 0 ? bytes_of("lease expired") : job->extra->notes.error;
}

static size_t text_bytes(const struct job *job)
{
    size_t bytes = (size_t)job->id_bytes + job->payload_bytes;

    if (job->has_extra)
        bytes += job->extra->notes.error.size + job->extra->notes.result.size +
                 job->extra->notes.moves_to.size;
    return bytes + (job_schedule(job) ? job_schedule(job)->cron_text.size : 0);
}

int64_t job_memory_bytes(const struct job *job)
{
    size_t bytes = JOB_OVERHEAD_BYTES + offsetof(struct job, data) + text_bytes(job) +
                   (job->has_extra ? sizeof(struct job_extra) : 0) +
                   (job->has_group ? MEMBER_BYTES : 0) +
                   (job_schedule(job) ? SCHEDULE_MEMORY_BYTES : 0);

    return (int64_t)bytes + (job_replacement(job) ? job_memory_bytes(job_replacement(job)) : 0);
}

int64_t job_live_bytes(const struct job *job)
{
    const struct queue *queue = job_queue(job);
    size_t bytes = PLAIN_RECORD_BYTES + queue->name.size + text_bytes(job) +
                   (job_profile(job) != &queue->plain ? OPTIONS_RECORD_BYTES : 0) +
                   (job->has_extra ? STATUS_RECORD_BYTES : 0) +
                   (job->has_group ? 3U + job_group(job)->name_bytes : 0) +
                   (job_schedule(job) ? SCHEDULE_RECORD_BYTES : 0);

    return (int64_t)bytes + (job_replacement(job) ? job_live_bytes(job_replacement(job)) : 0);
}

/* Neighbouring serials get neighbouring buckets, which spares a cache miss for each new job. */
static uint64_t hash_serial(uint64_t serial, uint64_t key)
{
    return random_mix(random_mix((serial >> 8) ^ key) + key) + (serial & 255);
}

uint64_t job_hash_id(struct bytes id, uint64_t key)
{
    uint64_t serial = token_read_id(id);

    return serial ? hash_serial(serial, key) : XXH3_64bits_withSeed(id.data, id.size, key);
}

uint64_t job_hash(const struct table_node *node, uint64_t key)
{
    const struct job *job = CONTAINER_OF(node, struct job, link);

    return job->id_bytes ? job_hash_id(job_stored_id(job), key)
                         : hash_serial(job->place.serial, key);
}

/* Receipts are random already. */
uint64_t receipt_hash(const struct table_node *node, uint64_t key)
{
    (void)key;
    return CONTAINER_OF(node, struct job_extra, receipt_link)->status.lease.receipt;
}

struct job *job_by_receipt(const struct queue *queue, uint64_t receipt)
{
    if (!queue)
        return NULL;
    for (struct table_node *node = table_chain(&queue->core->receipts, receipt); node;
         node = node->next) {
        const struct job_extra *extra = CONTAINER_OF(node, struct job_extra, receipt_link);

        if (extra->status.lease.receipt == receipt && extra->profile->queue == queue)
            return extra->job;
    }
    return NULL;
}
