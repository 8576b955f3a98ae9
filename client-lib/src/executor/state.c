#include "executor/state.h"

#include "base/clock.h"
#include "base/minmax.h"

enum {
    EXTEND_EVERY_MS = 1000 /* which is also how soon a cancellation is seen */
};

void runs_add(struct runs *runs, delayq_run *run)
{
    TAILQ_INSERT_TAIL(&runs->list, run, link);
    runs->count++;
}

void runs_remove(struct runs *runs, delayq_run *run)
{
    TAILQ_REMOVE(&runs->list, run, link);
    runs->count--;
}

void executor_complain(delayq_executor *executor, const char *message)
{
    if (executor->options.on_trouble)
        executor->options.on_trouble(message, executor->context);
}

/* One lost connection is no trouble yet: it may be the shutdown, or mend at once. */
void executor_note_outcome(delayq_executor *executor, unsigned *failures, delayq_status status,
                           const struct error *error)
{
    if (status >= DELAYQ_OK) {
        if (*failures > 0)
            executor->troubles = 0;
        *failures = 0;
        return;
    }

    unsigned kind = 1U << -status;

    if (++*failures >= 2 && !(atomic_fetch_or(&executor->troubles, kind) & kind))
        executor_complain(executor, error->text);
}

int64_t executor_next_extension_ms(const delayq_executor *executor)
{
    return clock_ms() + GREATEST(LEAST(executor->options.lease_ms / 3, EXTEND_EVERY_MS), 1);
}

void executor_hand_back(delayq_executor *executor, delayq_run *run)
{
    runs_remove(&executor->waiting, run);
    run->outcome = OUTCOME_HANDED_BACK;
    runs_add(&executor->finished, run);
    pthread_cond_signal(&executor->has_answer);
}
