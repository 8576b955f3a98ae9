#include "core/job.h"

#include "core/family.h"
#include "core/payloads.h"

#include <xxhash.h>

enum {
    /* What the allocator, a heap and the index of ids add to a job. */
    JOB_OVERHEAD_BYTES = 40,
    PART_OVERHEAD_BYTES = 12, /* and the allocator to a part of one */

    /* The most that the parts of a full record take, besides their texts. */
    PLAIN_RECORD_BYTES = 38,
    OPTIONS_RECORD_BYTES = 7 + 10 * OPTIONS,
    STATUS_RECORD_BYTES = 104,
    MARKS_RECORD_BYTES = 64,
    SCHEDULE_RECORD_BYTES = 224,
    PARENTAGE_RECORD_BYTES = 16,
    FAMILY_RECORD_BYTES = 56,

    SCHEDULE_MEMORY_BYTES = 256
};

uint64_t profile_hash(const struct table_node *node, uint64_t key)
{
    const struct profile *profile = CONTAINER_OF(node, struct profile, link);
    struct bytes steps = profile->options.backoff_steps;

    if (steps.data)
        key = XXH3_64bits_withSeed(steps.data, steps.size, key);
    return XXH3_64bits_withSeed(&profile->options, OPTION_NUMBERS_BYTES,
                                key + (uintptr_t)profile->queue);
}

static struct profile *profile_acquire(struct queue *queue, const struct options *options)
{
    if (options_equal(options, &queue->plain.options))
        return &queue->plain;

    struct table *profiles = &queue->core->profiles;
    struct profile wanted = {.queue = queue, .options = *options, .references = 1};

    for (struct table_node *node = table_chain(profiles, profile_hash(&wanted.link, profiles->key));
         node; node = node->next) {
        struct profile *profile = CONTAINER_OF(node, struct profile, link);

        if (profile->queue == queue && options_equal(&profile->options, options)) {
            profile->references++;
            return profile;
        }
    }

    struct bytes steps = options->backoff_steps;
    struct profile *profile = g_malloc(sizeof *profile + steps.size);

    *profile = wanted;
    if (steps.data)
        profile->options.backoff_steps.data = memcpy(profile + 1, steps.data, steps.size);
    table_add(profiles, &profile->link);
    queue->core->memory_bytes += (int64_t)(sizeof *profile + steps.size);
    return profile;
}

static void profile_release(struct profile *profile)
{
    if (profile == &profile->queue->plain || --profile->references > 0)
        return;
    table_remove(&profile->queue->core->profiles, &profile->link);
    profile->queue->core->memory_bytes -=
        (int64_t)(sizeof *profile + profile->options.backoff_steps.size);
    g_free(profile);
}

static size_t own_payload_bytes(bool is_apart, size_t size)
{
    return is_apart ? sizeof(struct payload_handle) : size;
}

static void count_inline_payload(const struct job *job, int sign)
{
    if (job->payload_bytes >= PAYLOAD_APART_BYTES)
        job_queue(job)->core->inline_payload_bytes += sign * (int64_t)job->payload_bytes;
}

/* A payload that is apart is left to the caller. */
static struct job *make(struct queue *queue, const struct job_spec *spec, bool is_apart)
{
    size_t before_id = (spec->group.size > 0 ? sizeof(struct membership) : 0) +
                       (spec->parentage.family ? sizeof(struct kinship) : 0);
    struct job *job = g_malloc(MAX(offsetof(struct job, data) + before_id + spec->id.size +
                                       own_payload_bytes(is_apart, spec->payload.size),
                                   sizeof *job));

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
    job->payload_bytes = spec->payload.size & INT32_MAX;
    job->payload_is_apart = is_apart;
    job->has_group = spec->group.size > 0;
    job->has_kinship = spec->parentage.family != 0;
    if (job->has_kinship)
        *job_kinship(job) = (struct kinship){.optional = spec->parentage.optional};
    if (job->has_group)
        job_membership(job)->group = group_acquire(queue->groups, queue->core, spec->group);
    if (spec->id.size > 0)
        memcpy(job->data + before_id, spec->id.data, spec->id.size);
    if (!is_apart) {
        memcpy(job->data + before_id + spec->id.size, spec->payload.data, spec->payload.size);
        count_inline_payload(job, 1);
    }
    if (spec->schedule || spec->options.values[OPTION_MAXLATE] != UNSET)
        job_add_more(job)->schedule = schedule_retain(spec->schedule);
    job_set_status(job, &spec->status, spec->notes);
    return job;
}

struct job *job_new(struct queue *queue, const struct job_spec *spec)
{
    struct job *job =
        make(queue, spec, payloads_keep_apart(queue->core->payloads, spec->payload.size));

    if (job->payload_is_apart)
        payload_add(job, spec->payload);
    return job;
}

struct job *job_new_from(struct job *old, const struct job_spec *spec)
{
    if (!old->payload_is_apart)
        return job_new(job_queue(old), spec);

    struct job *job = make(job_queue(old), spec, true);

    payload_hand_over(old, job);
    return job;
}

void job_free(struct job *job)
{
    struct queue *queue = job_queue(job);

    if (job->payload_is_apart)
        payload_remove(job);
    else
        count_inline_payload(job, -1);
    if (job->has_group)
        group_release(queue->groups, queue->core, job_group(job));
    profile_release(job_profile(job));
    if (job_replacement(job))
        job_free(job_replacement(job));
    if (job_history(job)) {
        queue->core->history_bytes -= history_memory_bytes(job_history(job));
        g_free(job_history(job));
    }
    if (job->has_extra)
        job_free_extra(job);
    g_free(job);
}

static struct parentage parentage_of(const struct job *job)
{
    if (!job_is_child(job))
        return (struct parentage){0};

    const struct family_tally *tally = &job_siblings(job)->tally;

    return (struct parentage){tally->number, job_kinship(job)->optional, tally->cancelled};
}

struct job_spec job_spec(const struct job *job)
{
    return (struct job_spec){.serial = job->place.serial,
                             .id = job_stored_id(job),
                             .payload = job_payload(job),
                             .group = job_group_name(job),
                             .created_ms =
                                 job->created_high * ((int64_t)1 << 32) + job->created_low,
                             .parentage = parentage_of(job),
                             .options = job_profile(job)->options,
                             .schedule = job_schedule(job),
                             .status = job_status(job),
                             .notes = job_notes(job)};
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

struct bytes job_backoff_steps(const struct job *job)
{
    const struct options *own = &job_profile(job)->options;

    return own->values[OPTION_BACKOFF] != UNSET ? own->backoff_steps
                                                : job_queue(job)->settings->backoff_steps;
}

struct bytes job_error(const struct job *job)
{
    return job->has_extra && job->extra->lapses > 0 ? bytes_of("lease expired")
                                                    : job_notes(job).error;
}

static size_t extra_memory_bytes(const struct job *job)
{
    const struct job_extra *extra = job->extra;
    size_t bytes = PART_OVERHEAD_BYTES + sizeof *extra + extra->notes_bytes +
                   (extra->lease ? PART_OVERHEAD_BYTES + sizeof *extra->lease : 0);

    if (!extra->more)
        return bytes;
    bytes += sizeof *extra->more + (extra->more->marks ? sizeof(struct marks) : 0);
    if (job_schedule(job))
        bytes += SCHEDULE_MEMORY_BYTES + job_schedule(job)->cron_text.size;
    return bytes + (job_replacement(job) ? (size_t)job_memory_bytes(job_replacement(job)) : 0);
}

int64_t job_memory_bytes(const struct job *job)
{
    return (int64_t)(JOB_OVERHEAD_BYTES + offsetof(struct job, data) + job->id_bytes +
                     own_payload_bytes(job->payload_is_apart, job->payload_bytes) +
                     (job->has_group ? MEMBER_BYTES : 0) +
                     (job_siblings(job) ? CHILD_MEMORY_BYTES : 0) +
                     (job->has_extra ? extra_memory_bytes(job) : 0));
}

static size_t extra_live_bytes(const struct job *job)
{
    size_t bytes = STATUS_RECORD_BYTES + job->extra->notes_bytes;

    if (job_history(job))
        bytes +=
            PLAIN_RECORD_BYTES + job_queue(job)->name.size + job->id_bytes + job_history(job)->size;
    if (!job_more(job))
        return bytes;
    bytes += job_marks(job) ? MARKS_RECORD_BYTES : 0;
    if (job_family(job))
        bytes += FAMILY_RECORD_BYTES + job_queue(job)->name.size + job->id_bytes;
    if (job_schedule(job))
        bytes += SCHEDULE_RECORD_BYTES + job_schedule(job)->cron_text.size;
    return bytes + (job_replacement(job) ? (size_t)job_live_bytes(job_replacement(job)) : 0);
}

int64_t job_live_bytes(const struct job *job)
{
    const struct profile *profile = job_profile(job);
    size_t bytes = PLAIN_RECORD_BYTES + profile->queue->name.size + job->id_bytes +
                   job->payload_bytes + (job->has_group ? 3U + job_group(job)->name_bytes : 0);

    if (job_siblings(job))
        bytes += PARENTAGE_RECORD_BYTES;
    if (profile != &profile->queue->plain)
        bytes += OPTIONS_RECORD_BYTES + profile->options.backoff_steps.size;
    return (int64_t)(bytes + (job->has_extra ? extra_live_bytes(job) : 0));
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
    return CONTAINER_OF(node, struct job_lease, link)->lease.receipt;
}

struct job *job_by_receipt(const struct queue *queue, uint64_t receipt)
{
    if (!queue)
        return NULL;
    for (struct table_node *node = table_chain(&queue->core->receipts, receipt); node;
         node = node->next) {
        const struct job_lease *lease = CONTAINER_OF(node, struct job_lease, link);

        if (lease->lease.receipt == receipt && job_queue(lease->job) == queue)
            return lease->job;
    }
    return NULL;
}
