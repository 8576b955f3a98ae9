#include "support/model/groups.h"

bool is_at_rate(const struct model_limits *limits, int rate, enum certainty certainty,
                struct model_time now)
{
    return rate && (certainty == MUST ? limits->deliveries : limits->rated_deliveries) >= rate &&
           limits->delivered_ms[rate - 1] + MODEL_RATE_SPAN_MS > now.elapsed_ms;
}

void count_delivery(struct model_limits *limits, int64_t now_ms)
{
    for (int i = MODEL_MOST_RATE - 1; i > 0; i--)
        limits->delivered_ms[i] = limits->delivered_ms[i - 1];
    limits->delivered_ms[0] = now_ms;
    limits->deliveries++;
    limits->rated_deliveries++;
}

int limit_for_group(const struct model_queue *queue, int group, enum model_limit limit)
{
    int own = queue->groups[group].limits.most[limit];

    return own ? own : queue->most_in_group[limit];
}

static bool goes_before(const struct model_job *one, const struct model_job *other,
                        struct model_time now)
{
    int64_t later_ms =
        model_remaining_ms(one->ready_at, now) - model_remaining_ms(other->ready_at, now);

    if (one->is.priority != other->is.priority)
        return one->is.priority > other->is.priority;
    return later_ms ? later_ms < 0 : one->is.sequence < other->is.sequence;
}

int next_of_group(const struct model_queue *queue, int group, struct model_time now)
{
    bool only_open = model_waits_for_run(queue, group);
    int first = -1;

    for (int id = 0; id < MODEL_IDS; id++) {
        const struct model_job *job = &queue->jobs[id];

        if (model_is_ready(job, now) && job->group == group && (job->open || !only_open) &&
            (first < 0 || goes_before(job, &queue->jobs[first], now)))
            first = id;
    }
    return first;
}

const char *hold_of_group(const struct model_queue *queue, int group, enum certainty certainty,
                          struct model_time now)
{
    const struct model_limits *limits = &queue->groups[group].limits;
    int leased = model_count_in(queue, group, MODEL_LEASED);
    int concurrency = limit_for_group(queue, group, MODEL_CONCURRENCY);

    if (limits->paused_until_ms > now.elapsed_ms)
        return "its group is paused";
    if (queue->order != MODEL_UNORDERED && leased > 0)
        return "its ordered group has a lease";
    if (concurrency && leased >= concurrency)
        return "its group is at its concurrency";
    if (is_at_rate(limits, limit_for_group(queue, group, MODEL_RATE), certainty, now))
        return "its group is at its rate";
    if (next_of_group(queue, group, now) >= 0)
        return NULL;
    return model_waits_for_run(queue, group) ? "its group waits for an open run"
                                             : "its group has no ready job";
}

static int next_priority(const struct model_queue *queue, int group, struct model_time now)
{
    return queue->jobs[next_of_group(queue, group, now)].is.priority;
}

int group_ahead_of(const struct model_queue *queue, int group, struct model_time now)
{
    for (int other = 0; other < MODEL_GROUPS; other++) {
        if (hold_of_group(queue, other, MUST, now))
            continue;

        int lead = next_priority(queue, other, now) - next_priority(queue, group, now);

        if (lead ? lead > 0 : queue->groups[other].since[MUST] < queue->groups[group].since[MAY])
            return other;
    }
    return -1;
}

void review_line(struct model_queue *queue, struct model_time now)
{
    queue->reviews++;
    for (int group = 0; group < MODEL_GROUPS; group++) {
        for (enum certainty certainty = MAY; certainty <= MUST; certainty++) {
            int64_t *since = &queue->groups[group].since[certainty];

            if (hold_of_group(queue, group, certainty, now))
                *since = 0;
            else if (!*since)
                *since = queue->reviews;
        }
    }
}
