/* Compares the model with what the log held. Only this and forest_read look at jobs. */
#include "core/queue.h"
#include "support/model/model.h"

static enum model_state state_of(const struct job *job)
{
    if (!job)
        return MODEL_ABSENT;
    if (job->state == JOB_LEASED)
        return MODEL_LEASED;
    return job->state == JOB_DEAD ? MODEL_DEAD : MODEL_WAITING;
}

static bool has_payload(const struct job *job, const struct model_definition *definition)
{
    return job && g_ascii_strtoll(fake_scratch_payload(job).data, NULL, 10) == definition->payload;
}

/* What was due by the last batch, and shown to nobody, may or may not be in it. */
static const char *compare(const struct model_queue *queue, struct model_job *expected,
                           const struct job *job, struct model_time now)
{
    if (state_of(job) != MODEL_LEASED)
        model_lapse(queue, expected, now);
    if (!job)
        model_drop_dead(queue, expected, now);

    /* A transaction on a full disk leaves removals for later. */
    if (expected->state == MODEL_ABSENT && state_of(job) == MODEL_DEAD && queue->drops_dead)
        return NULL;
    if (expected->state == MODEL_ABSENT)
        return job ? "has come back" : NULL;
    if (!job)
        return "is lost";
    if (expected->state != state_of(job))
        return "is in another state";
    if (!has_payload(job, &expected->is) ||
        (expected->has_next ? !has_payload(job_replacement(job), &expected->next)
                            : job_replacement(job) != NULL))
        return "has another payload";
    if (!bytes_equal(job_group_name(job), bytes_of(model_group_name(expected->group))))
        return "is in another group";

    /* The runs of dead jobs are closed some time after the queue ceases to be strict. */
    if (job_is_open(job) != expected->open &&
        (job->state != JOB_DEAD || queue->order == MODEL_STRICT))
        return expected->open ? "has lost its open run" : "has an open run";
    return NULL;
}

bool model_recover(struct model *model, const struct core *core, struct failure *failure)
{
    if (model->forest.is_midway)
        forest_read(&model->forest, core);
    for (int i = 0; i < MODEL_QUEUES; i++) {
        struct model_queue *expected = &model->queues[i];
        g_autofree char *name = g_strdup_printf("q%d", i);
        const struct queue *queue = queue_find(core, bytes_of(name));

        for (int id = 0; id < MODEL_IDS; id++) {
            g_autofree char *text = g_strdup_printf("%d", id);
            const char *fault =
                compare(expected, &expected->jobs[id], queue_find_job(queue, bytes_of(text)),
                        model_time_of(core->now));

            if (fault)
                return fail(failure, "job %d of %s %s", id, name, fault);
        }
    }
    return queue_length(queue_find(core, bytes_of("ballast"))) == model->ballast ||
           fail(failure, "the ballast is not as it was");
}
