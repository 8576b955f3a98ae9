/* ENQUEUE, with REPLACE, and the limits that refuse a job. */
#include "support/model/actions.h"
#include "support/model/groups.h"

#include <inttypes.h>

enum {
    DEBOUNCED_ID = 1, /* always has MAXWAIT, and no other job does */
    MOST_MAXMEMORY = 24000,
    MOST_OVERHEAD_BYTES = 4000 /* of a job, a new queue and a new group */
};

bool act_set_maxmemory(struct act *act)
{
    act->machine->settings.maxmemory_bytes = pick(act, 2) ? 0 : MOST_MAXMEMORY >> pick(act, 2);
    service_apply_settings(&act->machine->service);
    return true;
}

/* Some are too large for the memory or the disk, whatever else those hold. */
static int pick_payload_bytes(struct act *act)
{
    int64_t limit = act->machine->settings.maxmemory_bytes;

    if (!limit)
        limit = (int64_t)act->machine->disk->capacity_bytes;
    if (limit && pick(act, 24) == 0)
        return (int)limit + 1;
    return pick(act, 8) ? 12 : 300;
}

static void add_backoff(struct act *act, struct model_request *request)
{
    int *waits_ms = request->definition.waits_ms;
    int count = pick(act, 2) ? 1 : 2 + pick(act, MODEL_MOST_WAITS - 1);

    for (int i = 0; i < count; i++) {
        /* The first is seldom above 0, or few jobs would come to a second failure. */
        bool waits = count > 1 && pick(act, 4) < (i > 0 ? 3 : 1);

        waits_ms[i] = waits ? 1 + pick(act, MODEL_LONGEST_WAIT_MS) : 0;
        g_string_append_printf(request->line, i ? ",%dms" : " BACKOFF %dms", waits_ms[i]);
    }
    for (int i = count; i < MODEL_MOST_WAITS; i++)
        waits_ms[i] = waits_ms[count - 1];
}

static void make(struct act *act, struct model_request *request)
{
    struct model_definition *job = &request->definition;
    GString *line = request->line;

    job->payload = 100000000 + pick(act, 900000000);
    job->payload_bytes = pick_payload_bytes(act);
    job->priority = pick(act, 3) ? 0 : pick(act, 3) - 1;
    job->attempts = pick(act, 4);
    job->lease_ms = pick_ms(act, 4000);
    job->history = pick(act, MODEL_MOST_HISTORY + 1);
    job->periodic = request->id == 0;
    job->maxwait_ms = request->id == DEBOUNCED_ID ? pick_ms(act, 4000) : 0;
    job->due.on_wall = !job->periodic && !job->maxwait_ms && pick(act, 3) == 0;
    job->due.ms = pick(act, job->maxwait_ms ? 2 : 3) ? 0 : pick_ms(act, 4000);
    if (job->due.on_wall)
        job->due.ms += act->now.wall_ms - pick(act, 2) * (int64_t)pick_ms(act, 2000);
    request->form = job->maxwait_ms || pick(act, 3) == 0;
    g_string_printf(line, "ENQUEUE q%d %" PRId64 "-%0*d ID %d PRIORITY %d LEASE %dms",
                    request->queue, job->payload, job->payload_bytes - 10, 0, request->id,
                    job->priority, job->lease_ms);
    g_string_append_printf(line, job->due.on_wall ? " AT %" PRId64 : " DELAY %" PRId64 "ms",
                           job->due.ms);
    g_string_append_printf(line, job->attempts ? " ATTEMPTS %d" : " ATTEMPTS UNLIMITED",
                           job->attempts);
    g_string_append_printf(line, " HISTORY %d", job->history);
    add_backoff(act, request);
    if (job->maxwait_ms)
        g_string_append_printf(line, " MAXWAIT %dms", job->maxwait_ms);
    request->pauses_job = pick(act, 16) == 0;
    if (request->pauses_job)
        g_string_append(line, " PAUSED");
    if (job->periodic)
        g_string_append_printf(line, " EVERY %dms FROM ACK", MODEL_PERIOD_MS);
    if (request->form)
        g_string_append(line, " REPLACE");
    if (pick(act, 4))
        request_narrow(act, request, 1);
    job->group = MAX(request->group, 0);
}

static void apply_maxwait(const struct model_job *old, struct model_definition *job, int64_t now_ms)
{
    int64_t first_ms = (old->has_next ? old->next : old->is).first_enqueued_ms;

    job->first_enqueued_ms = old->state != MODEL_ABSENT && first_ms >= 0 ? first_ms : now_ms;
    job->due.ms = MIN(job->due.ms, job->first_enqueued_ms + job->maxwait_ms);
}

static void store(struct act *act, struct model_job *job, const struct model_request *request)
{
    struct model_definition definition = request->definition;

    if (job->state == MODEL_ABSENT)
        job->lasting = (struct model_lasting){0};
    if (request->pauses_job && (job->state == MODEL_ABSENT || job->state == MODEL_DEAD))
        job->lasting.paused_until_ms = INT64_MAX;
    definition.sequence = ++act->model->sequence;
    if (!definition.due.on_wall)
        definition.due.ms += act->now.elapsed_ms;
    if (definition.maxwait_ms)
        apply_maxwait(job, &definition, act->now.elapsed_ms);
    if (job->state != MODEL_ABSENT && definition.periodic) {
        definition.sequence = job->is.sequence;
        job->is = definition;
        if (!job->open)
            job->group = definition.group;
    } else if (job->state == MODEL_LEASED) {
        job->next = definition;
        job->has_next = true;
    } else {
        model_define(job, definition);
    }
}

static int64_t payload_bytes(const struct model_queue *queue)
{
    int64_t bytes = 0;

    for (const struct model_job *job = queue->jobs; job < queue->jobs + MODEL_IDS; job++)
        bytes += job->state == MODEL_ABSENT ? 0 : job->is.payload_bytes;
    return bytes;
}

/* The manual does not say what a job takes in memory, so the model knows only bounds. */
static bool may_lack_memory(struct act *act, const struct model_request *request)
{
    int64_t most = act->machine->settings.maxmemory_bytes;
    int64_t used = store_held_bytes(act->machine->store);

    return most &&
           (act->in_exec || used + request->definition.payload_bytes + MOST_OVERHEAD_BYTES > most);
}

static bool fits_in_memory(struct act *act, const struct model_request *request)
{
    int64_t most = act->machine->settings.maxmemory_bytes;

    return !most || act->machine->settings.payload_memory_bytes > 0 ||
           MAX(payload_bytes(queue_of(act, request)), request->definition.payload_bytes) <= most;
}

static bool group_is_full(struct act *act, const struct model_request *request)
{
    const struct model_queue *queue = queue_of(act, request);
    int group = request->definition.group;
    int maxlen = limit_for_group(queue, group, MODEL_MAXLEN);
    int returned = act->guarded * act->returned_to_group[request->queue][group];

    return maxlen && model_count_in(queue, group, MODEL_WAITING) - returned >= maxlen;
}

/* The manual leaves open whether such a job needs room there a second time. */
static bool is_on_its_way(const struct model_job *job, int group)
{
    return (job->has_next ? job->next : job->is).group == group;
}

static bool check(struct act *act, const struct model_request *request, const redisReply *reply)
{
    struct model_queue *queue = queue_of(act, request);
    struct model_job *job = job_named(act, request);
    bool adds = job->state == MODEL_ABSENT || job->state == MODEL_DEAD;
    int group = request->definition.group;
    int maxlen = queue->limits.most[MODEL_MAXLEN];
    int length = model_count(queue, MODEL_WAITING) - act->guarded * act->returned[request->queue];

    if (job->state == MODEL_DEAD && !request->form)
        return expect(act, is_error(reply, "DEAD "), "a dead job has the id");
    if (job->state != MODEL_ABSENT && !request->form)
        return expect(act, reply->type == REDIS_REPLY_NIL, "the id is taken");
    if (is_error(reply, "OOM "))
        return expect(act, may_lack_memory(act, request), "there is memory for it");
    if (adds && maxlen && length >= maxlen)
        return expect(act, is_error(reply, "MAXLEN"), "the queue is at its MAXLEN");
    if ((adds || job->group != group) && group_is_full(act, request) &&
        (adds || !is_on_its_way(job, group) || reply->type == REDIS_REPLY_ERROR))
        return expect(act, is_error(reply, "GROUPMAXLEN"), "the group is at its MAXLEN");
    store(act, job, request);
    return expect(act, reply->type == REDIS_REPLY_STRING, "nothing stands in its way") &&
           expect(act, fits_in_memory(act, request), "it passes maxmemory");
}

const struct verb enqueue_verb = {make, check};
