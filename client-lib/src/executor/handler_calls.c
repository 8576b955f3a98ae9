/* What a handler can do with its run. */
#include "base/bytes.h"
#include "base/clock.h"
#include "base/minmax.h"
#include "base/options.h"
#include "executor/state.h"
#include "protocol/commands.h"

#include <stdlib.h>

enum {
    COMMIT_TRIES = 8
};

void run_free(delayq_run *run)
{
    delayq_delivery_free(run->delivery);
    free((char *)run->result.data);
    free((char *)run->error.data);
    delayq_batch_free(run->children);
    free(run);
}

const delayq_delivery *delayq_run_delivery(const delayq_run *run)
{
    return run->delivery;
}

/* The connection for answers is borrowed for one try at a time, so that leases are still extended.
 */
static delayq_status call_from_handler(delayq_run *run, struct request request,
                                       delayq_reply **reply)
{
    delayq_executor *executor = run->executor;
    int64_t deadline_ms = deadline_after(executor->responder_client->endpoint->retry_ms);
    delayq_status status;
    struct error error;
    unsigned failures = 0;

    do {
        pthread_mutex_lock(&executor->responder_client_lock);
        status = client_call(executor->responder_client, request_copy(&request), reply);
        if (status == DELAYQ_E_AUTH)
            error = executor->responder_client->error;
        pthread_mutex_unlock(&executor->responder_client_lock);
    } while (status == DELAYQ_E_CONNECTION && clock_ms() < deadline_ms &&
             !delayq_run_sleep(run, backoff_ms(++failures)));
    request_fini(&request);

    /* The handler has no client to ask for the cause. */
    if (status == DELAYQ_E_AUTH)
        executor_complain(executor, error.text);
    return status;
}

delayq_status delayq_run_job(delayq_run *run, delayq_reply **job)
{
    delayq_bytes queue = delayq_delivery_queue(run->delivery);
    delayq_bytes id = delayq_delivery_id(run->delivery);
    delayq_status status = call_from_handler(run, command_look(queue, id, false), job);

    return status == DELAYQ_E_INVALID ? call_from_handler(run, command_look(queue, id, true), job)
                                      : status;
}

delayq_status delayq_run_group(delayq_run *run, delayq_id *group)
{
    delayq_reply *job;
    delayq_status status = delayq_run_job(run, &job);

    reply_copy_name(group, delayq_reply_field(job, "group"));
    delayq_reply_free(job);
    return status;
}

delayq_status delayq_run_save_progress(delayq_run *run, delayq_bytes progress)
{
    delayq_extend_options options = {.size = sizeof options, .progress = progress};

    return call_from_handler(run,
                             command_extend_with(delayq_delivery_queue(run->delivery),
                                                 delayq_delivery_receipt(run->delivery), &options),
                             NULL);
}

delayq_status delayq_run_children(delayq_run *run, const char *state, size_t count, bool payloads,
                                  uint64_t *cursor, delayq_reply **jobs)
{
    struct request request =
        command_children(delayq_delivery_queue(run->delivery), delayq_delivery_id(run->delivery),
                         state, count, payloads);
    delayq_reply *page;
    delayq_status status = call_from_handler(run, command_at_cursor(request, cursor), &page);

    reply_split_page(page, cursor, jobs);
    return status;
}

void delayq_run_add_child(delayq_run *run, delayq_bytes queue, delayq_bytes payload,
                          const delayq_job_options *given)
{
    delayq_job_options options = options_of_job(given);

    options.parent_queue = delayq_delivery_queue(run->delivery);
    options.parent_id = delayq_delivery_id(run->delivery);
    if (run->child_count++ == 0) {
        run->children = delayq_batch_new(run->executor->responder_client);
        delayq_batch_guard(run->children, options.parent_queue,
                           delayq_delivery_receipt(run->delivery));
    }
    delayq_batch_enqueue(run->children, queue, payload, &options);
}

/* The guard makes it safe to send again, even after a lost reply. */
static delayq_status commit_children(delayq_run *run, struct error *error)
{
    delayq_executor *executor = run->executor;
    delayq_status status;
    unsigned failures = 0;

    do {
        pthread_mutex_lock(&executor->responder_client_lock);
        status = delayq_batch_commit(run->children);
        *error = executor->responder_client->error;
        pthread_mutex_unlock(&executor->responder_client_lock);
    } while ((status == DELAYQ_E_CONNECTION || status == DELAYQ_E_UNKNOWN) &&
             ++failures < COMMIT_TRIES && !delayq_run_sleep(run, backoff_ms(failures)));
    return status;
}

/*
 * Handing the job back is right whether or not the commit was made: after it the receipt is void,
 * and without it the handler must run again.
 */
enum outcome run_commit_children(delayq_run *run)
{
    delayq_nack_options snooze = {.size = sizeof snooze, .snooze = true};
    struct error error;
    bool lacks_one = false;

    delayq_batch_nack(run->children, delayq_delivery_queue(run->delivery),
                      delayq_delivery_receipt(run->delivery), &snooze);

    delayq_status status = commit_children(run, &error);

    for (size_t i = 1; status == DELAYQ_OK && i <= run->child_count; i++)
        lacks_one |= delayq_batch_status(run->children, i) == DELAYQ_NONE;
    if (lacks_one)
        executor_complain(run->executor, "a child was not added, as its id is taken");
    if (status >= DELAYQ_OK || status == DELAYQ_E_CONNECTION || status == DELAYQ_E_UNKNOWN)
        return OUTCOME_HANDED_BACK;
    fail(&error, status, "its children were not added: %s",
         run->children ? error.text : "out of memory");
    delayq_run_set_error(run, delayq_str(error.text));
    run->snoozes = false;
    return OUTCOME_FAILED;
}

static bool set_text(delayq_bytes *text, delayq_bytes value)
{
    free((char *)text->data);
    *text = value.data ? bytes_copy(value) : NO_BYTES;
    return text->data || !value.data;
}

bool delayq_run_set_result(delayq_run *run, delayq_bytes result)
{
    return set_text(&run->result, result);
}

bool delayq_run_set_error(delayq_run *run, delayq_bytes error)
{
    return set_text(&run->error, error);
}

void delayq_run_set_retry(delayq_run *run, int64_t delay_ms)
{
    run->retry_ms = delay_ms > LONGEST_MS ? DELAYQ_FOREVER : delay_ms > 0 ? delay_ms : DELAYQ_ZERO;
    run->pauses_group = false;
}

void delayq_run_set_group_pause(delayq_run *run, int64_t delay_ms)
{
    delayq_run_set_retry(run, LEAST(delay_ms, LONGEST_MS));
    run->pauses_group = delay_ms > 0;
}

void delayq_run_set_snooze(delayq_run *run, bool snooze)
{
    run->snoozes = snooze;
}

bool delayq_run_is_cancelled(const delayq_run *run)
{
    return run->cancelled;
}

bool delayq_run_sleep(delayq_run *run, int64_t duration_ms)
{
    delayq_executor *executor = run->executor;
    int64_t deadline_ms = deadline_after(duration_ms);

    pthread_mutex_lock(&executor->lock);
    while (!run->cancelled && wait_until(&executor->has_changed, &executor->lock, deadline_ms))
        continue;
    pthread_mutex_unlock(&executor->lock);
    return run->cancelled;
}
