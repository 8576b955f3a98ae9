#include "executor/responder.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/minmax.h"
#include "executor/state.h"
#include "protocol/commands.h"

#include <stdio.h>

enum {
    ROUND_REQUESTS = 256
};

/* One pipeline. Extensions come first, as they cannot wait. */
struct round {
    struct request requests[ROUND_REQUESTS];
    delayq_run *runs[ROUND_REQUESTS];
    size_t extensions;
    size_t count;
};

static struct request answer_for(const delayq_run *run)
{
    delayq_bytes queue = delayq_delivery_queue(run->delivery);
    delayq_bytes receipt = delayq_delivery_receipt(run->delivery);
    bool dead = run->retry_ms == DELAYQ_FOREVER;

    if (run->outcome == OUTCOME_DONE)
        return command_ack(queue, receipt, run->result);
    if (run->outcome == OUTCOME_HANDED_BACK)
        return command_hand_back(run->delivery, !run->release_was_refused);

    delayq_nack_options options = {.size = sizeof options,
                                   .delay_ms = dead ? 0 : run->retry_ms,
                                   .dead = dead,
                                   .snooze = run->snoozes && !dead,
                                   .pause_group = run->pauses_group};

    options.error =
        run->error.data || options.snooze ? run->error : delayq_str("the handler failed");
    return command_nack(queue, receipt, &options);
}

/* Returns when something next needs attention. */
static int64_t plan_round(delayq_executor *executor, struct round *round)
{
    int64_t now_ms = clock_ms();
    delayq_run *run;

    while ((run = TAILQ_FIRST(&executor->waiting.list)) && run->attend_at_ms <= now_ms)
        executor_hand_back(executor, run);
    if (executor->cut_off_at_ms <= now_ms) {
        client_interrupt(executor->taker_client, true);
        executor->cut_off_at_ms = DELAYQ_FOREVER;
    }

    int64_t next_ms = LEAST(run ? run->attend_at_ms : DELAYQ_FOREVER, executor->cut_off_at_ms);

    round->count = 0;
    for (run = TAILQ_FIRST(&executor->running.list); run; run = TAILQ_NEXT(run, link)) {
        if (run->attend_at_ms <= now_ms && round->count < ROUND_REQUESTS)
            round->runs[round->count++] = run;
        next_ms = LEAST(next_ms, run->attend_at_ms);
    }
    round->extensions = round->count;
    for (run = TAILQ_FIRST(&executor->finished.list); run && round->count < ROUND_REQUESTS;
         run = TAILQ_NEXT(run, link))
        round->runs[round->count++] = run;
    return next_ms;
}

static void tell_refusal(delayq_executor *executor, const char *effect,
                         const struct request *request)
{
    char message[640];

    snprintf(message, sizeof message, "%s: %s", effect,
             request->reply && request->reply->str ? request->reply->str : "no cause was given");
    executor_complain(executor, message);
}

/* An answer that is refused for its text, which may be too large, is sent again without. */
static bool drop_texts(delayq_executor *executor, delayq_run *run, const struct request *request)
{
    bool had_any = run->outcome == OUTCOME_DONE ? run->result.data != NULL
                                                : run->outcome == OUTCOME_FAILED && run->error.data;

    tell_refusal(executor,
                 had_any ? "a job's result or error is left out" : "an answer was refused",
                 request);
    delayq_run_set_result(run, NO_BYTES);
    delayq_run_set_error(run, NO_BYTES);
    return had_any;
}

/* Whether a refused answer has a simpler form, which is then the run's. */
static bool simplify(delayq_executor *executor, delayq_run *run, const struct request *request)
{
    if (request->status == DELAYQ_E_AUTH) {
        tell_refusal(executor, "an answer was refused, so the job stays leased", request);
        return false;
    }
    if (run->outcome != OUTCOME_HANDED_BACK || run->release_was_refused)
        return drop_texts(executor, run, request);
    run->release_was_refused = true;
    return true;
}

static delayq_status send_round(delayq_executor *executor, struct round *round, struct error *error)
{
    for (size_t i = 0; i < round->count; i++) {
        const delayq_delivery *delivery = round->runs[i]->delivery;

        round->requests[i] = i < round->extensions
                                 ? command_extend(delayq_delivery_queue(delivery),
                                                  delayq_delivery_receipt(delivery), 0)
                                 : answer_for(round->runs[i]);
    }

    pthread_mutex_lock(&executor->responder_client_lock);

    delayq_status status =
        client_exchange(executor->responder_client, round->requests, round->count, false);

    if (status)
        *error = executor->responder_client->error;
    pthread_mutex_unlock(&executor->responder_client_lock);
    for (size_t i = 0; i < round->extensions; i++) {
        delayq_run *run = round->runs[i];

        if (round->requests[i].status == DELAYQ_E_AUTH && !run->extension_was_refused) {
            tell_refusal(executor, "a lease cannot be extended, so the job may run twice",
                         &round->requests[i]);
            run->extension_was_refused = true;
        }
    }
    for (size_t i = round->extensions; i < round->count; i++) {
        struct request *request = &round->requests[i];

        if (request->status < DELAYQ_OK && request->status != DELAYQ_E_CONNECTION &&
            simplify(executor, round->runs[i], request))
            request->status = DELAYQ_E_CONNECTION;
    }
    return status;
}

static void settle_round(delayq_executor *executor, struct round *round, bool giving_up)
{
    for (size_t i = 0; i < round->count; i++) {
        delayq_run *run = round->runs[i];
        delayq_status status = round->requests[i].status;

        request_fini(&round->requests[i]);
        if (i >= round->extensions && (status != DELAYQ_E_CONNECTION || giving_up)) {
            runs_remove(&executor->finished, run);
            run_free(run);
        } else if (i < round->extensions && status == DELAYQ_NONE) {
            run->cancelled = true;
            run->attend_at_ms = DELAYQ_FOREVER;
            pthread_cond_broadcast(&executor->has_changed);
        } else if (i < round->extensions && status != DELAYQ_E_CONNECTION) {
            run->attend_at_ms = executor_next_extension_ms(executor);
        }
    }
    pthread_cond_signal(&executor->has_room);
}

static bool has_work_left(const delayq_executor *executor)
{
    return !executor->stopping || executor->taking ||
           executor->running.count + executor->finished.count > 0;
}

void *responder_run(void *argument)
{
    delayq_executor *executor = argument;
    int64_t give_up_ms = DELAYQ_FOREVER;
    unsigned failures = 0;
    struct round round;
    struct error error;

    pthread_mutex_lock(&executor->lock);
    while (has_work_left(executor)) {
        executor->responder_wakes_at_ms = plan_round(executor, &round);
        if (round.count == 0) {
            wait_until(&executor->has_answer, &executor->lock, executor->responder_wakes_at_ms);
            continue;
        }
        pthread_mutex_unlock(&executor->lock);
        executor_note_outcome(executor, &failures, send_round(executor, &round, &error), &error);

        /* The taker must stop waiting for jobs, and may hold the connection that is lacking. */
        if (failures == 2)
            client_end_wait(executor->taker_client);
        pthread_mutex_lock(&executor->lock);

        /* Only a shutdown ends the trying. Jobs whose answers are given up come again. */
        give_up_ms =
            failures && executor->stopping
                ? LEAST(give_up_ms, deadline_after(executor->responder_client->endpoint->retry_ms))
                : DELAYQ_FOREVER;
        settle_round(executor, &round, clock_ms() >= give_up_ms);
        if (failures > 0 && has_work_left(executor))
            wait_until(&executor->has_changed, &executor->lock, clock_ms() + backoff_ms(failures));
    }
    executor->terminated = true;
    pthread_cond_broadcast(&executor->has_changed);
    pthread_mutex_unlock(&executor->lock);
    return NULL;
}
