/* PAUSE and RESUME of one job, RUNNOW, and what JOB shows of them. */
#include "support/model/actions.h"

/* Often one that is paused, or few pauses would be ended, passed or made longer. */
static void pick_job(struct act *act, struct model_request *request)
{
    for (int tries = 3; tries > 0 && !act->in_exec; tries--) {
        const struct model_job *job = job_named(act, request);

        if (job->state != MODEL_ABSENT && (model_is_paused(job, act->now) || job->is.periodic))
            return;
        request->id = pick(act, MODEL_IDS);
    }
}

static void make_pause(struct act *act, struct model_request *request)
{
    pick_job(act, request);
    request->pauses_job = pick(act, 2);
    request->value = request->pauses_job && pick(act, 4) ? pick_ms(act, 4000) : 0;
    g_string_printf(request->line, "%s q%d ID %d", request->pauses_job ? "PAUSE" : "RESUME",
                    request->queue, request->id);
    if (request->value)
        g_string_append_printf(request->line, " FOR %dms", request->value);
}

static bool check_pause(struct act *act, const struct model_request *request,
                        const redisReply *reply)
{
    struct model_job *job = job_named(act, request);
    int64_t until_ms = request->value ? act->now.elapsed_ms + request->value : INT64_MAX;

    if (job->state == MODEL_ABSENT)
        return expect_no_job(act, reply);
    if (job->state == MODEL_DEAD)
        return expect(act, is_error(reply, "has ended"), "the job is dead");
    job->lasting.paused_until_ms =
        request->pauses_job ? MAX(job->lasting.paused_until_ms, until_ms) : 0;
    job->passes_pause = false;
    return check_ok(act, request, reply);
}

const struct verb job_pause_verb = {make_pause, check_pause};

static void make_runnow(struct act *act, struct model_request *request)
{
    pick_job(act, request);
    g_string_printf(request->line, "RUNNOW q%d %d", request->queue, request->id);
}

static bool check_runnow(struct act *act, const struct model_request *request,
                         const redisReply *reply)
{
    struct model_job *job = job_named(act, request);

    if (job->state == MODEL_ABSENT)
        return expect_no_job(act, reply);
    if (job->state != MODEL_WAITING || model_is_ready(job, act->now))
        return expect_number(act, reply, 0);
    if (job->is.periodic && !job->open && !job->is_extra_run &&
        model_remaining_ms(job->due, act->now) > 0) {
        job->is_extra_run = true;
        job->planned_ms = job->due.ms;
    }
    job->passes_pause = true;
    model_move_run(job, act->now.elapsed_ms);
    return expect_number(act, reply, 1);
}

const struct verb runnow_verb = {make_runnow, check_runnow};

static void make_job(struct act *act, struct model_request *request)
{
    pick_job(act, request);
    g_string_printf(request->line, "JOB q%d %d", request->queue, request->id);
}

static bool check_job(struct act *act, const struct model_request *request, const redisReply *map)
{
    const struct model_job *job = job_named(act, request);
    bool held = model_is_held(job, act->now);
    int64_t ready_ms = job->state == MODEL_WAITING && !held
                           ? act->now.wall_ms + model_remaining_ms(job->ready_at, act->now)
                           : 0;

    if (job->state == MODEL_ABSENT || map->elements == 0)
        return expect(act, job->state == MODEL_ABSENT && map->type == REDIS_REPLY_NIL,
                      "the job's existence is wrong");
    return expect(act, map_has_text(map, "state", model_state_name(job, act->now)),
                  "state is wrong") &&
           expect(act, map_has_text(map, "why", "job-paused") == held, "why is wrong") &&
           expect(act, number_in_map(map, "ready-at") == ready_ms, "ready-at is wrong") &&
           expect(act, number_as_text_in_map(map, "progress") == job->progress,
                  "progress is wrong") &&
           expect_pause(act, map, job->lasting.paused_until_ms);
}

const struct verb job_verb = {make_job, check_job};
