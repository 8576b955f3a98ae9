#include "support/model/state.h"

struct model_time model_time_of(struct now now)
{
    return (struct model_time){now.elapsed.us / 1000, now.wall.us / 1000};
}

int64_t model_remaining_ms(struct model_due due, struct model_time now)
{
    return due.ms - (due.on_wall ? now.wall_ms : now.elapsed_ms);
}

bool model_is_paused(const struct model_job *job, struct model_time now)
{
    return job->lasting.paused_until_ms > now.elapsed_ms;
}

bool model_is_held(const struct model_job *job, struct model_time now)
{
    return job->state == MODEL_WAITING && model_is_paused(job, now) && !job->passes_pause;
}

bool model_is_ready(const struct model_job *job, struct model_time now)
{
    return job->state == MODEL_WAITING && model_remaining_ms(job->ready_at, now) <= 0 &&
           !model_is_held(job, now);
}

const char *model_group_name(int group)
{
    static const char *const names[MODEL_GROUPS] = {"", "ann", "bob"};

    return names[group];
}

const char *model_state_name(const struct model_job *job, struct model_time now)
{
    static const char *const names[] = {"absent", "ready", "leased", "dead"};

    return job->state == MODEL_WAITING && !model_is_ready(job, now) ? "delayed" : names[job->state];
}

static bool is_in(const struct model_job *job, int group)
{
    return group == MODEL_ALL_GROUPS || job->group == group;
}

bool model_matches(const struct model_job *job, int group, const char *state, struct model_time now)
{
    return job->state != MODEL_ABSENT && is_in(job, group) &&
           (strcmp(state, "ALL") == 0 || strcmp(state, model_state_name(job, now)) == 0);
}

int model_count_in(const struct model_queue *queue, int group, enum model_state state)
{
    int count = 0;

    for (int id = 0; id < MODEL_IDS; id++)
        count += queue->jobs[id].state == state && is_in(&queue->jobs[id], group);
    return count;
}

int model_count(const struct model_queue *queue, enum model_state state)
{
    return model_count_in(queue, MODEL_ALL_GROUPS, state);
}

bool model_waits_for_run(const struct model_queue *queue, int group)
{
    bool has_open = false;

    for (const struct model_job *job = queue->jobs; job < queue->jobs + MODEL_IDS; job++)
        has_open |= job->state != MODEL_ABSENT && job->open && job->group == group;
    return has_open && queue->order != MODEL_UNORDERED;
}

void model_pause(struct model_limits *limits, int64_t until_ms)
{
    limits->paused_until_ms = MAX(limits->paused_until_ms, until_ms);
}

void model_forget_line(struct model_queue *queue)
{
    for (struct model_group *group = queue->groups; group < queue->groups + MODEL_GROUPS; group++)
        *group = (struct model_group){.limits = group->limits};
}

void model_define(struct model_job *job, struct model_definition definition)
{
    *job = (struct model_job){.state = MODEL_WAITING,
                              .is = definition,
                              .group = definition.group,
                              .due = definition.due,
                              .ready_at = definition.due,
                              .lasting = job->lasting,
                              .receipt = job->receipt};
}

void model_wait(struct model_job *job, int64_t until_ms)
{
    job->state = MODEL_WAITING;
    job->ready_at = (struct model_due){.ms = until_ms};
    if (job->has_next)
        model_define(job, job->next);
}

void model_move_run(struct model_job *job, int64_t due_ms)
{
    job->due = job->ready_at = (struct model_due){.ms = due_ms};
    job->delivery.due_ms = 0; /* a late EXTEND would go on under the new one */
}

void model_retry(struct model_job *job, int64_t now_ms)
{
    bool stays_open = job->state == MODEL_DEAD && job->open;
    int progress = job->progress;

    model_define(job, job->is);
    model_move_run(job, now_ms);
    job->progress = progress;
    job->open = stays_open;
}

void model_end_run(const struct model_queue *queue, struct model_job *job, bool failed,
                   int64_t at_ms)
{
    if (job->has_next) {
        model_define(job, job->next);
    } else if (job->is.periodic) {
        int64_t next_ms = job->is_extra_run ? job->planned_ms : at_ms + MODEL_PERIOD_MS;

        model_define(job, job->is);
        model_move_run(job, next_ms);
    } else {
        job->state = failed ? MODEL_DEAD : MODEL_ABSENT;
        job->open = failed && queue->order == MODEL_STRICT;
        job->died_ms = at_ms;
    }
}

void model_fail_attempt(const struct model_queue *queue, struct model_job *job, int64_t at_ms,
                        int64_t delay_ms)
{
    int backoff_ms = job->is.waits_ms[MIN(job->attempt, MODEL_MOST_WAITS) - 1];

    if (job->is.attempts && job->attempt >= job->is.attempts)
        model_end_run(queue, job, true, at_ms);
    else
        model_wait(job, at_ms + (delay_ms ? delay_ms : backoff_ms));
}

void model_forget_lapse(struct model_job *job)
{
    struct model_lasting *lasting = &job->lasting;

    lasting->entries -= job->lapse_is_newest;
    for (int i = 0; job->lapse_is_newest && i < lasting->entries; i++)
        lasting->history[i] = lasting->history[i + 1];
    job->lapse_is_newest = false;
}

void model_note_ending(struct model_job *job, enum model_outcome outcome, int64_t ended_ms,
                       int text)
{
    struct model_lasting *lasting = &job->lasting;

    model_forget_lapse(job);
    for (int i = MODEL_MOST_HISTORY - 1; i > 0; i--)
        lasting->history[i] = lasting->history[i - 1];
    lasting->history[0] = job->delivery;
    lasting->history[0].outcome = outcome;
    lasting->history[0].ended_ms = ended_ms;
    lasting->history[0].text = text;
    lasting->entries = MIN(lasting->entries + 1, job->is.history);
    job->lapse_is_newest = outcome == MODEL_LAPSED && lasting->entries > 0;
}

void model_lapse(const struct model_queue *queue, struct model_job *job, struct model_time now)
{
    if (job->state != MODEL_LEASED || job->lease_end_ms > now.elapsed_ms)
        return;
    model_note_ending(job, MODEL_LAPSED, 0, 0);
    model_fail_attempt(queue, job, job->lease_end_ms, 0);
}

void model_drop_dead(const struct model_queue *queue, struct model_job *job, struct model_time now)
{
    if (job->state == MODEL_DEAD && !job->open && queue->drops_dead &&
        job->died_ms + queue->keepdead_ms <= now.elapsed_ms)
        job->state = MODEL_ABSENT;
}

void model_pass_time(struct model_queue *queue, struct model_time now)
{
    for (int id = 0; id < MODEL_IDS; id++) {
        model_lapse(queue, &queue->jobs[id], now);
        model_drop_dead(queue, &queue->jobs[id], now);
    }
}

static void forget_deliveries(struct model_limits *limits)
{
    limits->deliveries = limits->rated_deliveries = 0;
}

void model_restart(struct model *model, struct model_time now)
{
    forest_restart(&model->forest, now.elapsed_ms);
    for (int i = 0; i < MODEL_WAITERS; i++)
        model->waiters[i].arrival = 0;
    for (struct model_queue *queue = model->queues; queue < model->queues + MODEL_QUEUES; queue++) {
        model_forget_line(queue);
        forget_deliveries(&queue->limits);
        for (int group = 0; group < MODEL_GROUPS; group++)
            forget_deliveries(&queue->groups[group].limits);
        for (struct model_job *job = queue->jobs; job < queue->jobs + MODEL_IDS; job++)
            job->lease_end_ms = MAX(job->lease_end_ms, now.elapsed_ms + job->taken_for_ms);
    }
}
