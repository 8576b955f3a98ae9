#include "support/model/state.h"

struct model_time model_time_of(struct now now)
{
    return (struct model_time){now.elapsed.us / 1000, now.wall.us / 1000};
}

int64_t model_remaining_ms(struct model_due due, struct model_time now)
{
    return due.ms - (due.on_wall ? now.wall_ms : now.elapsed_ms);
}

int model_count(const struct model_queue *queue, enum model_state state)
{
    int count = 0;

    for (int id = 0; id < MODEL_IDS; id++)
        count += queue->jobs[id].state == state;
    return count;
}

void model_define(struct model_job *job, struct model_definition definition)
{
    *job = (struct model_job){.state = MODEL_WAITING,
                              .is = definition,
                              .ready_at = definition.due,
                              .receipt = job->receipt};
}

void model_wait(struct model_job *job, int64_t until_ms)
{
    job->state = MODEL_WAITING;
    job->ready_at = (struct model_due){.ms = until_ms};
    if (job->has_next)
        model_define(job, job->next);
}

void model_retry(struct model_job *job, int64_t now_ms)
{
    model_define(job, job->is);
    model_wait(job, now_ms);
}

void model_end_run(struct model_job *job, bool failed, int64_t at_ms)
{
    if (job->has_next) {
        model_define(job, job->next);
    } else if (job->is.periodic) {
        model_retry(job, at_ms + MODEL_PERIOD_MS);
    } else {
        job->state = failed ? MODEL_DEAD : MODEL_ABSENT;
        job->died_ms = at_ms;
    }
}

void model_fail_attempt(struct model_job *job, int64_t at_ms, int64_t wait_ms)
{
    if (job->is.attempts && job->attempt >= job->is.attempts)
        model_end_run(job, true, at_ms);
    else
        model_wait(job, at_ms + wait_ms);
}

void model_lapse(struct model_job *job, struct model_time now)
{
    if (job->state == MODEL_LEASED && job->lease_end_ms <= now.elapsed_ms)
        model_fail_attempt(job, job->lease_end_ms, 0);
}

void model_drop_dead(const struct model_queue *queue, struct model_job *job, struct model_time now)
{
    if (job->state == MODEL_DEAD && queue->drops_dead &&
        job->died_ms + queue->keepdead_ms <= now.elapsed_ms)
        job->state = MODEL_ABSENT;
}

void model_pass_time(struct model_queue *queue, struct model_time now)
{
    for (int id = 0; id < MODEL_IDS; id++) {
        model_lapse(&queue->jobs[id], now);
        model_drop_dead(queue, &queue->jobs[id], now);
    }
}

void model_restart(struct model *model, struct model_time now)
{
    for (int i = 0; i < MODEL_WAITERS; i++)
        model->waiters[i].arrival = 0;
    for (struct model_queue *queue = model->queues; queue < model->queues + MODEL_QUEUES; queue++) {
        queue->deliveries = queue->rated_deliveries = 0;
        for (struct model_job *job = queue->jobs; job < queue->jobs + MODEL_IDS; job++)
            job->lease_end_ms = MAX(job->lease_end_ms, now.elapsed_ms + job->taken_for_ms);
    }
}
