/*
 * The server judges every command of a guarded transaction, in order, before it runs any, and names
 * the first that it would refuse. So a transaction that ends in a guard without a receipt is a
 * check that can change nothing: all is well if the complaint is of that guard.
 */
#include "apply/transactions.h"

#define ABORTED "EXECABORT Transaction discarded because of command "
#define SPOILED "EXECABORT Transaction discarded because of previous errors: "

enum {
    MOST_STEPS = 10000,
    FEWEST_STEPS = 16,
    MOST_BYTES = 16 * 1024 * 1024
};

/* Returns its size. */
static size_t add_command(delayq_batch *batch, const struct step *step)
{
    delayq_bytes *words = g_new(delayq_bytes, step->command->len);
    size_t bytes = 0;

    for (size_t i = 0; i < step->command->len; i++) {
        words[i] = bytes_in(step->command->pdata[i]);
        bytes += words[i].size;
    }
    delayq_batch_command(batch, step->command->len, words);
    g_free(words);
    return bytes;
}

/* Adds up to `most` steps from `first` on, and returns the index after the last. */
static size_t add_steps(delayq_batch *batch, const struct plan *plan, size_t first, size_t most,
                        bool only_actions)
{
    size_t bytes = 0;
    size_t at = first;

    for (; at < plan->steps->len && most > 0 && bytes < MOST_BYTES; at++) {
        const struct step *step = plan->steps->pdata[at];

        if (only_actions && step->action == ACTION_NONE)
            continue;
        bytes += add_command(batch, step);
        most--;
    }
    return at;
}

/* The queue's new limits hold for the steps of later transactions too. Returns how many it adds. */
static size_t add_earlier_settings(delayq_batch *batch, const struct plan *plan, size_t first)
{
    size_t count = 0;

    for (size_t i = 0; i < first && !((struct step *)plan->steps->pdata[i])->is_job; i++) {
        const struct step *step = plan->steps->pdata[i];

        if (!step->name && step->action == ACTION_CHANGE) {
            add_command(batch, step);
            count++;
        }
    }
    return count;
}

/* The cause, with the command's place from 0. NULL for an error that names no command. */
static const char *read_abort(const char *error, size_t *index)
{
    const char *cause = strstr(error, ": ");

    if (!g_str_has_prefix(error, ABORTED) || !cause)
        return NULL;
    *index = g_ascii_strtoull(error + strlen(ABORTED), NULL, 10) - 1;
    return cause + 2;
}

/* A series is forgotten after its last run, which may be well before its UNTIL. */
static void judge_refusal(struct step *step, const char *cause, const struct planner *planner)
{
    if (step->action != ACTION_CHANGE && strstr(cause, "no run by UNTIL"))
        step->note = "it has no run left by its \"until\"";
    else if (step->action != ACTION_NONE || g_str_has_prefix(cause, "ERR "))
        declarations_refuse(planner->declarations, step->number, cause);
    step->action = ACTION_NONE;
}

delayq_status transactions_check(const struct plan *plan, const struct planner *planner)
{
    for (size_t first = 0, most = MOST_STEPS; first < plan->steps->len;) {
        delayq_batch *batch = delayq_batch_new(planner->client);
        size_t repeated = add_earlier_settings(batch, plan, first);
        size_t end = add_steps(batch, plan, first, most, false);
        size_t index = 0;

        delayq_batch_guard(batch, bytes_in(plan->queue), delayq_str("no receipt"));

        delayq_status status = delayq_batch_commit(batch);
        const char *error = status < 0 ? delayq_error(planner->client) : "";
        const char *cause = read_abort(error, &index);

        delayq_batch_free(batch);

        /* A request that is too large is refused as it arrives, and has to be searched for. */
        if (g_str_has_prefix(error, SPOILED) && end - first > 1) {
            most = (end - first) / 2;
            continue;
        }
        if (g_str_has_prefix(error, SPOILED)) {
            cause = error + strlen(SPOILED);
            index = repeated;
        }
        if (!cause || index < repeated)
            return status < 0 ? status : DELAYQ_E_PROTOCOL;

        size_t stop = first + index - repeated;

        if (stop < end)
            judge_refusal(plan->steps->pdata[stop], cause, planner);

        /* What follows a refusal is sent again, so where there are many, less is sent at a time. */
        most = CLAMP(2 * (stop - first), FEWEST_STEPS, MOST_STEPS);
        first = MIN(stop + 1, end);
    }
    return DELAYQ_OK;
}

static bool has_action(const struct plan *plan, size_t first, size_t end)
{
    while (first < end && ((struct step *)plan->steps->pdata[first])->action == ACTION_NONE)
        first++;
    return first < end;
}

delayq_status transactions_commit(const struct plan *plan, delayq_client *client, step_fn *report,
                                  void *context)
{
    delayq_status status = DELAYQ_OK;

    for (size_t at = 0; !status && at < plan->steps->len;) {
        delayq_batch *batch = delayq_batch_new(client);
        size_t end = add_steps(batch, plan, at, MOST_STEPS, true);

        status = has_action(plan, at, end) ? delayq_batch_commit(batch) : DELAYQ_OK;
        for (size_t index = 0; !status && at < end; at++) {
            const struct step *step = plan->steps->pdata[at];
            const char *problem = NULL;

            if (step->action != ACTION_NONE && delayq_batch_status(batch, index++) < DELAYQ_OK)
                problem = delayq_reply_text(delayq_batch_reply(batch, index - 1)).data;
            report(plan, step, problem, context);
        }
        delayq_batch_free(batch);
    }
    return status;
}
