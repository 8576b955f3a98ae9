#include "request/limits.h"

#include "core/family.h"
#include "core/job_fields.h"
#include "core/payloads.h"

#include <inttypes.h>

enum {
    JOB_BYTES = 96,       /* about what a job takes in memory besides its texts */
    SHORT_TEXT_BYTES = 64 /* of an answer, which there is always room for */
};

struct usage limits_usage(const struct call *call, struct bytes group)
{
    const struct queue *queue = call->queue;
    struct usage usage = {.length = queue_length(queue),
                          .maxlen = queue_setting(queue, QUEUE_MAXLEN),
                          .group_maxlen = queue_setting(queue, QUEUE_GROUPMAXLEN),
                          .queue_exists = queue && !queue->idle_link.data,
                          .group_exists = group.size == 0,
                          .holds_place = queue_holds_a_place(queue),
                          .memory_bytes = core_needed_bytes(call->core)};
    const struct group *found = queue ? group_find(queue->groups, group) : NULL;

    if (found) {
        usage.group_length = queue_group_count(queue, found, JOB_DELAYED) +
                             queue_group_count(queue, found, JOB_READY);
        usage.group_maxlen = group_limit(group_settings(found), queue->settings, QUEUE_MAXLEN);
        usage.group_exists = true;
    } else if (group.size == 0) {
        usage.group_length = usage.length;
    }
    return usage;
}

static bool has_place(struct call *call, const struct usage *usage)
{
    int64_t most = call->service->settings->max_queues;
    int64_t coming = usage->coming_queues;

    if (usage->holds_place || (int64_t)call->core->kept_queues + coming < most ||
        (call->queue && call->queue->kept && coming == 0) ||
        queue_places_left(call->core, most) > coming)
        return true;
    return refuse(call, "FULL there are %" PRId64 " queues, which is max-queues; QDEL removes one",
                  most);
}

/* Whether a good part of `bytes`, and enough, is payloads that a lower payload-memory would move.
 */
static bool would_spilling_help(const struct call *call, int64_t bytes, int64_t most)
{
    const struct core *core = call->core;
    int64_t movable = payloads_counted_bytes(core->payloads) + core->inline_payload_bytes;

    if (call->command->flags & COMMAND_GROWS && call->service->settings->payload_memory_bytes == 0)
        movable += (int64_t)call->spec.payload.size;
    return movable >= bytes / 4 && bytes - movable < most;
}

static bool has_memory(struct call *call, int64_t bytes)
{
    const struct settings *settings = call->service->settings;
    int64_t most = settings->maxmemory_bytes;

    if (!most || bytes <= most)
        return true;
    return refuse(call, "OOM command not allowed when used memory > 'maxmemory'.%s",
                  !would_spilling_help(call, bytes, most) ? ""
                  : settings->payload_memory_bytes > 0
                      ? " A lower 'payload-memory' would keep more payloads on disk."
                      : " Setting 'payload-memory' would keep payloads on disk.");
}

static int64_t new_queue_bytes(const struct call *call, const struct usage *usage)
{
    return usage->queue_exists ? 0 : queue_memory_bytes(call_queue_name(call, 0));
}

static int64_t new_group_bytes(struct bytes group, const struct usage *usage)
{
    return usage->group_exists
               ? 0
               : (int64_t)(sizeof(struct group) + group.size + GROUP_OVERHEAD_BYTES);
}

static void take_place(const struct call *call, struct usage *usage)
{
    usage->memory_bytes += new_queue_bytes(call, usage);
    usage->coming_queues += !usage->holds_place;
    usage->queue_exists = usage->group_exists = usage->holds_place = true;
}

bool limits_accept_settings(struct call *call, struct bytes group,
                            const struct queue_settings *settings, struct usage *usage)
{
    int64_t bytes = usage->group_exists
                        ? 0
                        : new_group_bytes(group, usage) +
                              (int64_t)(sizeof(struct group_extra) + sizeof *settings);
    bool is_new = !usage->queue_exists || !usage->group_exists;

    if (call->core->format < 2 && fields_need_format_2(setting_fields, settings))
        return refuse_as_format_1(call);
    if (!call->approved &&
        (!has_place(call, usage) ||
         (is_new && !has_memory(call, usage->memory_bytes + new_queue_bytes(call, usage) + bytes))))
        return false;
    take_place(call, usage);
    usage->memory_bytes += bytes;
    return true;
}

bool limits_accept_queues(struct call *call, size_t count)
{
    return has_memory(call, core_needed_bytes(call->core) +
                                (int64_t)count * queue_memory_bytes(call_queue_name(call, 0)));
}

struct bytes limits_cut_error(const struct call *call, struct bytes error)
{
    int64_t most = call->service->settings->maxmemory_bytes;

    error = text_cut(error, ERROR_MAX_BYTES);
    if (most > 0 && core_needed_bytes(call->core) + (int64_t)error.size > most)
        return text_cut(error, SHORT_TEXT_BYTES);
    return error;
}

/* One that lives apart adds to the count only until payload-memory is used up. */
static size_t counted_payload_bytes(const struct payloads *payloads, size_t size)
{
    if (!payloads_keep_apart(payloads, size))
        return size;
    return sizeof(struct payload_handle) +
           MIN(size + PAYLOAD_OVERHEAD_BYTES,
               (size_t)(payloads->limit - payloads_counted_bytes(payloads)));
}

/* A job in a group is taken to need a subheap, and to free one when it is replaced. */
int64_t limits_job_bytes(const struct call *call)
{
    const struct job_spec *spec = &call->spec;
    size_t kin_bytes = (call->kin.parent_queue.data ? (size_t)CHILD_MEMORY_BYTES : 0) +
                       (call_loads_parent(call) ? (size_t)FAMILY_MEMORY_BYTES : 0);

    return (int64_t)(JOB_BYTES + kin_bytes +
                     (spec->group.size > 0 ? (size_t)MEMBER_BYTES + SUBHEAP_BYTES : 0) +
                     spec->id.size +
                     counted_payload_bytes(call->core->payloads, spec->payload.size) +
                     spec->notes.error.size + spec->notes.result.size + spec->notes.progress.size +
                     spec->options.backoff_steps.size);
}

int64_t limits_freed_bytes(const struct job *job)
{
    if (!job || job->state == JOB_LEASED)
        return 0;

    const struct payload *payload = job_held_payload(job);
    bool is_counted =
        payload && payload->bytes && payloads_memory_bytes(payload->all) < payload->all->limit;

    return job_memory_bytes(job) + (job->has_group ? SUBHEAP_BYTES : 0) +
           (is_counted ? (int64_t)payload->size + PAYLOAD_OVERHEAD_BYTES : 0);
}

/* Where a plan puts one more waiting job, now or once a run has ended. */
struct growth {
    bool of_queue;
    bool of_group;
    int64_t bytes;
};

static bool is_at(int64_t length, int64_t maxlen)
{
    return maxlen != UNSET && length >= maxlen;
}

static bool is_within_limits(struct call *call, struct growth growth, const struct usage *usage)
{
    bool is_fresh = call->command->flags & COMMAND_FRESH;

    if (is_fresh && growth.of_queue && is_at(usage->length, usage->maxlen))
        return refuse(call, "FULL queue '%s' has reached its MAXLEN of %" PRId64,
                      printable(call_queue_name(call, 0)).text, usage->maxlen);
    if (is_fresh && growth.of_group && is_at(usage->group_length, usage->group_maxlen))
        return refuse(call, "FULL group '%s' has reached its MAXLEN or GROUPMAXLEN of %" PRId64,
                      printable(call->spec.group).text, usage->group_maxlen);
    return has_memory(call, usage->memory_bytes + new_queue_bytes(call, usage) + growth.bytes) &&
           has_place(call, usage);
}

/* A job that is in the group, or on its way there, has its place. */
static bool joins_group(const struct job_spec *old, struct bytes group)
{
    return !bytes_equal(old->group, group) &&
           !(old->notes.moves_to.data && bytes_equal(old->notes.moves_to, group));
}

static bool has_a_start(struct call *call, enum enqueue_plan plan, const struct job_spec *old)
{
    struct job_spec *spec = &call->spec;

    if (!spec->schedule || !(call->command->flags & COMMAND_FRESH) ||
        edit_plan_start(old, spec, plan, call->core->now))
        return true;
    if (spec->schedule->until.us != NEVER_US)
        return refuse(call, "ERR the job has no run by UNTIL");
    return refuse(call, "ERR CRON never matches from then on");
}

bool limits_accept_job(struct call *call, enum enqueue_plan plan, const struct job_spec *old,
                       int64_t freed_bytes, struct usage *usage)
{
    if (plan == ENQUEUE_DEAD)
        return refuse(call,
                      "DEAD job '%s' is dead; RETRY runs it again, and REPLACE defines it anew",
                      printable(call->spec.id).text);
    if (call->core->format < 2 && job_needs_format_2(&call->spec))
        return refuse_as_format_1(call);
    if (!has_a_start(call, plan, old))
        return false;

    const struct job_spec *spec = &call->spec;
    bool waits = plan == ENQUEUE_REDECLARE || !state_has_ended(spec->status.state);
    struct growth growth = {
        .of_queue = waits && plan == ENQUEUE_ADD,
        .of_group = waits && (plan == ENQUEUE_ADD || joins_group(old, spec->group)),
        .bytes = limits_job_bytes(call) + new_group_bytes(spec->group, usage) - freed_bytes};

    if (!call->approved && !is_within_limits(call, growth, usage))
        return false;
    if (call->disk_full)
        return refuse_as_disk_full(call);
    take_place(call, usage);
    usage->length += growth.of_queue;
    usage->memory_bytes += growth.bytes;
    return true;
}

enum enqueue_plan limits_plan(const struct call *call, const struct job_spec *old)
{
    if (old && !(call->command->flags & COMMAND_FRESH))
        return ENQUEUE_EXISTS;
    return edit_plan(old, &call->spec, call->replace);
}

void limits_plan_wait(struct call *call, const struct job_spec *latest)
{
    if (call->spec.options.values[OPTION_MAXWAIT] != UNSET && call->command->flags & COMMAND_FRESH)
        edit_plan_wait(latest, &call->spec, call->core->now);
}

struct queue *limits_open_queue(struct call *call)
{
    if (!call->queue || !call->queue->kept) {
        queue_make_place(call->core, call->service->settings->max_queues);
        call->queue = queue_open(call->core, call_queue_name(call, 0));
    }
    return call->queue;
}
