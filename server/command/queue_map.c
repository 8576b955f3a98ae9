#include "command/queue_map.h"

#include "base/duration.h"
#include "command/job_map.h"
#include "core/state_heaps.h"
#include "core/view.h"

#include <inttypes.h>

/* Returns the number of pairs that it wrote, as do the three after it. */
static size_t put_number(struct reply *reply, const char *name, bool applies, int64_t number)
{
    reply_text(reply, name);
    if (applies)
        reply_integer(reply, number);
    else
        reply_null(reply);
    return 1;
}

static size_t put_counts(struct reply *reply, const struct queue *queue)
{
    const struct job *next = state_heaps_first(queue, JOB_DELAYED);
    size_t pairs = 0;

    for (enum job_state state = 0; state < JOB_STATES; state++)
        pairs += put_number(reply, state_name(state), true, queue_count(queue, state));
    pairs += put_number(reply, "waiters", true, queue ? queue->waiters.length : 0);
    pairs += put_number(reply, "paused", true, queue_setting(queue, QUEUE_PAUSED) != UNSET);
    pairs += put_number(reply, "lag", true, floor_ms(view_lag_us(queue)));
    pairs += put_number(reply, "next-due", next,
                        next ? instant_ms(job_timer(next), queue->core->now) : 0);
    for (enum total total = 0; total < TOTALS; total++) {
        char name[32];

        g_snprintf(name, sizeof name, "total-%s", total_name(total));
        pairs += put_number(reply, name, true, queue ? queue->totals[total] : 0);
    }
    return pairs;
}

static size_t put_condition(struct reply *reply, const struct queue *queue)
{
    const struct job *next = state_heaps_first(queue, JOB_READY);
    size_t pairs = put_number(reply, "failing", true, queue ? queue->failing.length : 0);

    pairs += put_number(reply, "listed", true, queue && queue_is_listed(queue));
    reply_text(reply, "why");
    reply_text(reply, next ? view_why(next) : NULL);
    return pairs + 1;
}

static size_t put_settings(struct reply *reply, const struct queue *queue)
{
    int64_t maxlen = queue_setting(queue, QUEUE_MAXLEN);
    int64_t concurrency = queue_setting(queue, QUEUE_CONCURRENCY);
    int64_t keepdead_us = queue_setting(queue, QUEUE_KEEPDEAD);
    int64_t rate = queue_setting(queue, QUEUE_RATE);
    g_autofree char *rate_text =
        rate == UNSET
            ? NULL
            : g_strdup_printf("%" PRId64 "/%s", rate,
                              duration_format(queue_setting(queue, QUEUE_RATE_SPAN)).text);
    size_t pairs = 0;

    for (enum option option = 0; option < QUEUE_WIDE_OPTIONS; option++)
        pairs += put_number(reply, option_name(option), true,
                            option_shown(option, queue_option(queue, option)));
    pairs += put_number(reply, "maxlen", maxlen != UNSET, maxlen);
    pairs += put_number(reply, "concurrency", concurrency != UNSET, concurrency);
    pairs += put_number(reply, "keepdead", keepdead_us != UNSET, floor_ms(keepdead_us));
    reply_text(reply, "rate");
    reply_text(reply, rate_text);
    return pairs + 1;
}

void queue_map_write(struct reply *reply, const struct queue *queue)
{
    size_t mark = reply_mark(reply);
    size_t pairs = put_counts(reply, queue);

    pairs += put_settings(reply, queue);
    pairs += put_condition(reply, queue);
    reply_close_map(reply, mark, pairs);
}
