#include "command/intake.h"

#include "core/manage.h"

#include <inttypes.h>

enum {
    JOB_BYTES = 96 /* about what a job takes in memory besides its texts */
};

/* What is already on its way into the call's queue, and into the server. */
struct coming {
    int64_t jobs;
    int64_t queues;
    int64_t memory_bytes;
};

bool intake_has_place(struct call *call, int64_t coming)
{
    int64_t most = call->service->settings->max_queues;

    if (queue_holds_a_place(call->queue) || (int64_t)call->core->kept_queues + coming < most ||
        (call->queue && call->queue->kept && coming == 0) ||
        queue_places_left(call->core, most) > coming)
        return true;
    return refuse(call, "FULL there are %" PRId64 " queues, which is max-queues; QDEL removes one",
                  most);
}

bool intake_has_memory(struct call *call, int64_t bytes)
{
    int64_t most = call->service->settings->maxmemory_bytes;

    return !most || call->core->memory_bytes + bytes <= most ||
           refuse(call, "OOM command not allowed when used memory > 'maxmemory'.");
}

struct queue *intake_open_queue(struct call *call)
{
    if (!call->queue || !call->queue->kept) {
        queue_make_place(call->core, call->service->settings->max_queues);
        call->queue = queue_open(call->core, call_queue_name(call, 0));
    }
    return call->queue;
}

static int64_t memory_needed(const struct call *call, const struct job *old)
{
    const struct job_spec *spec = &call->spec;
    size_t bytes = JOB_BYTES + spec->id.size + spec->payload.size + spec->notes.error.size +
                   spec->notes.result.size;

    return (int64_t)bytes - (old && old->state != JOB_LEASED ? job_memory_bytes(old) : 0);
}

static bool is_within_limits(struct call *call, const struct job *old, bool adds,
                             struct coming coming)
{
    int64_t maxlen = queue_setting(call->queue, QUEUE_MAXLEN);

    if (adds && call->command->flags & COMMAND_FRESH && maxlen != UNSET &&
        queue_length(call->queue) + coming.jobs >= maxlen)
        return refuse(call, "FULL queue '%s' has reached its MAXLEN of %" PRId64,
                      printable(call->queue->name).text, maxlen);
    if (!intake_has_memory(call, coming.memory_bytes + memory_needed(call, old)))
        return false;
    if (call->disk_full)
        return refuse_as_disk_full(call);
    return coming.jobs > 0 || intake_has_place(call, coming.queues);
}

static bool has_a_run(struct call *call, struct instant due)
{
    const struct job_spec *spec = &call->spec;

    if (!spec->schedule || !(call->command->flags & COMMAND_FRESH) ||
        schedule_allows(spec->schedule, due, call->core->now))
        return true;
    if (spec->schedule->until.us != NEVER_US)
        return refuse(call, "ERR the job has no run by UNTIL");
    return refuse(call, "ERR CRON never matches from then on");
}

static bool accepts(struct call *call, const struct job *old, enum enqueue_plan plan,
                    struct coming coming)
{
    if (plan == ENQUEUE_DEAD)
        return refuse(call,
                      "DEAD job '%s' is dead; RETRY runs it again, and REPLACE defines it anew",
                      printable(call->spec.id).text);
    return has_a_run(call,
                     plan == ENQUEUE_REDECLARE ? job_status(old).due : call->spec.status.due) &&
           (call->approved || is_within_limits(call, old, plan == ENQUEUE_ADD, coming));
}

static enum enqueue_plan make_plan(const struct call *call, struct job **old)
{
    *old = call->spec.id.size > 0 ? queue_find_job(call->queue, call->spec.id) : NULL;
    if (*old && !(call->command->flags & COMMAND_FRESH))
        return ENQUEUE_EXISTS;
    return manage_plan(*old, &call->spec, call->replace);
}

bool intake_run(struct call *call)
{
    struct job *old;
    enum enqueue_plan plan = make_plan(call, &old);
    struct token token;

    if (plan == ENQUEUE_EXISTS) {
        reply_null(call->reply);
        return true;
    }
    if (!accepts(call, old, plan, (struct coming){0}))
        return false;
    manage_enqueue(intake_open_queue(call), old, &call->spec, plan);
    reply_bytes(call->reply,
                call->spec.id.size > 0 ? call->spec.id : token_for_id(call->spec.serial, &token));
    return true;
}

static GHashTable *table_of_bytes(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

void forecast_init(struct forecast *forecast)
{
    *forecast = (struct forecast){.lengths = table_of_bytes(), .ids = table_of_bytes()};
}

void forecast_fini(struct forecast *forecast)
{
    g_hash_table_destroy(forecast->lengths);
    g_hash_table_destroy(forecast->ids);
}

/* Salted, since GLib's hash is one that a client could flood. */
static GBytes *key_of(const struct call *call, struct bytes id)
{
    struct bytes queue = call_queue_name(call, 0);
    struct buffer key = {0};

    encode_unsigned(&key, job_hash_id(queue, job_hash_id(id, call->core->hash_key)));
    encode_bytes(&key, queue);
    encode_bytes(&key, id);
    return g_bytes_new_take(key.data, key.size);
}

bool forecast_add(struct forecast *forecast, struct call *call)
{
    g_autoptr(GBytes) queue_key = key_of(call, NO_BYTES);
    struct coming coming = {
        (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(forecast->lengths, queue_key)),
        forecast->queues, forecast->memory_bytes};
    struct job *old;
    enum enqueue_plan plan = make_plan(call, &old);

    if (plan != ENQUEUE_EXISTS && call->spec.id.size > 0 &&
        !g_hash_table_add(forecast->ids, key_of(call, call->spec.id)))
        plan = call->replace ? ENQUEUE_REDEFINE : ENQUEUE_EXISTS;
    if (plan == ENQUEUE_EXISTS)
        return true;
    if (!accepts(call, old, plan, coming))
        return false;
    forecast->queues += coming.jobs == 0 && !queue_holds_a_place(call->queue);
    forecast->memory_bytes += memory_needed(call, old);
    g_hash_table_insert(forecast->lengths, g_steal_pointer(&queue_key),
                        GSIZE_TO_POINTER((size_t)coming.jobs + (plan == ENQUEUE_ADD)));
    return true;
}
