/* Java's ways to schedule, and the handle that they give. */
#include "base/bytes.h"
#include "base/error.h"
#include "base/options.h"
#include "blocking/client.h"
#include "protocol/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    KEEP_MS = 3600 * 1000
};

struct delayq_future {
    delayq_client *client;
    delayq_bytes queue;
    delayq_bytes id;
    delayq_reply *end; /* BRESULT's reply, once there is one */
    bool cancelled;
};

delayq_future *delayq_future_new(delayq_client *client, delayq_bytes queue, delayq_bytes id)
{
    delayq_future *future = client && queue.data && id.data ? malloc(sizeof *future) : NULL;

    if (!future)
        return NULL;
    *future = (delayq_future){.client = client, .queue = bytes_copy(queue), .id = bytes_copy(id)};
    if (future->queue.data && future->id.data)
        return future;
    delayq_future_free(future);
    return NULL;
}

void delayq_future_free(delayq_future *future)
{
    if (!future)
        return;
    free((char *)future->queue.data);
    free((char *)future->id.data);
    delayq_reply_free(future->end);
    free(future);
}

delayq_bytes delayq_future_id(const delayq_future *future)
{
    return future ? future->id : NO_BYTES;
}

static bool is_text(const delayq_reply *reply, const char *text)
{
    return delayq_reply_text(reply).data && strcmp(delayq_reply_text(reply).data, text) == 0;
}

static delayq_status tell_end(delayq_future *future, delayq_bytes *value)
{
    const delayq_reply *state = delayq_reply_item(future->end, 0);
    delayq_bytes text = delayq_reply_text(delayq_reply_item(future->end, 1));
    struct error *error = &future->client->error;

    if (value)
        *value = text;
    if (is_text(state, "done"))
        return DELAYQ_OK;
    if (is_text(state, "dead"))
        return fail(error, DELAYQ_E_DEAD, "the job is dead: %s",
                    text.data ? text.data : "no error was given");
    if (is_text(state, "expired"))
        return fail(error, DELAYQ_E_EXPIRED, "the job has expired");
    return fail(error, DELAYQ_E_CANCELLED, "the job was cancelled");
}

delayq_status delayq_future_get(delayq_future *future, int64_t timeout_ms, delayq_bytes *value)
{
    delayq_status status = future ? DELAYQ_OK : DELAYQ_E_INVALID;

    if (value)
        *value = NO_BYTES;
    if (future && !future->end && !future->cancelled)
        status = client_call_waiting(
            future->client, command_on_job("BRESULT", SHAPE_PAIR, true, future->queue, future->id),
            timeout_ms, &future->end);
    return status ? status : tell_end(future, value);
}

/* DELAYQ_NONE if the job has ended or is gone. */
static delayq_status fetch_unfinished(delayq_future *future, delayq_reply **job)
{
    *job = NULL;

    delayq_status status =
        future ? delayq_job(future->client, future->queue, future->id, job) : DELAYQ_E_INVALID;

    return delayq_reply_field(*job, "ended") ? DELAYQ_NONE : status;
}

delayq_status delayq_future_cancel(delayq_future *future)
{
    delayq_reply *reply;
    delayq_status status = fetch_unfinished(future, &reply);

    delayq_reply_free(reply);
    if (status)
        return status;
    status = client_call(future->client, command_cancel(future->queue, future->id), &reply);
    future->cancelled =
        is_text(reply, "delayed") || is_text(reply, "ready") || is_text(reply, "leased");
    delayq_reply_free(reply);
    return status || future->cancelled ? status : DELAYQ_NONE;
}

delayq_status delayq_future_delay(delayq_future *future, int64_t *remaining_ms)
{
    delayq_reply *job;
    delayq_status status = fetch_unfinished(future, &job);

    /* A job that is running has no `remaining`. */
    if (remaining_ms)
        *remaining_ms = delayq_reply_number(delayq_reply_field(job, "remaining"));
    delayq_reply_free(job);
    return status;
}

/* Another call would make up another id, so once this one has gone out that is not safe. */
static delayq_status enqueue_with_own_id(delayq_client *client, struct request request)
{
    delayq_status status = client_exchange(client, &request, 1, false);

    if (status == DELAYQ_E_CONNECTION && request.was_sent)
        status = client_fail_unknown(client);
    status = status ? status : request.status;
    request_fini(&request);
    return status == DELAYQ_NONE ? DELAYQ_OK : status;
}

static delayq_status schedule(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                              delayq_job_options options, delayq_future **future)
{
    bool own_id = !options.id.data;
    uint64_t random[2];
    char id[40];

    if (future)
        *future = NULL;
    if (!client)
        return DELAYQ_E_INVALID;
    if (own_id && getentropy(random, sizeof random) < 0)
        return fail(&client->error, DELAYQ_E_MEMORY, "the kernel gives no random numbers");
    if (own_id)
        options.id = delayq_buf(
            id, (size_t)snprintf(id, sizeof id, "%016" PRIx64 "%016" PRIx64, random[0], random[1]));
    if (future && !options.keep_ms)
        options.keep_ms = KEEP_MS;

    /* Made first, so that a job is never enqueued and then reported as an error. */
    delayq_future *made = future ? delayq_future_new(client, queue, options.id) : NULL;
    delayq_status status =
        future && !made && queue.data ? fail_for_memory(&client->error)
        : own_id ? enqueue_with_own_id(client, command_enqueue(queue, payload, &options))
                 : delayq_enqueue(client, queue, payload, &options, NULL);

    if (future && status >= DELAYQ_OK)
        *future = made;
    else
        delayq_future_free(made);
    return status;
}

static delayq_job_options periodic(const delayq_job_options *given, int64_t delay_ms,
                                   int64_t period_ms, delayq_from from)
{
    delayq_job_options options = options_of_job(given);

    options.delay_ms = delay_ms;
    options.every_ms = period_ms > 0 ? period_ms : DELAYQ_ZERO;
    options.from = from;
    options.catchup = from == DELAYQ_FROM_DUE;
    return options;
}

delayq_status delayq_schedule(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                              int64_t delay_ms, const delayq_job_options *given,
                              delayq_future **future)
{
    delayq_job_options options = options_of_job(given);

    options.delay_ms = delay_ms;
    return schedule(client, queue, payload, options, future);
}

delayq_status delayq_schedule_at(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                                 int64_t at_ms, const delayq_job_options *given,
                                 delayq_future **future)
{
    delayq_job_options options = options_of_job(given);

    options.at_ms = at_ms;
    return schedule(client, queue, payload, options, future);
}

delayq_status delayq_schedule_at_fixed_rate(delayq_client *client, delayq_bytes queue,
                                            delayq_bytes payload, int64_t delay_ms,
                                            int64_t period_ms, const delayq_job_options *given,
                                            delayq_future **future)
{
    return schedule(client, queue, payload, periodic(given, delay_ms, period_ms, DELAYQ_FROM_DUE),
                    future);
}

delayq_status delayq_schedule_with_fixed_delay(delayq_client *client, delayq_bytes queue,
                                               delayq_bytes payload, int64_t delay_ms,
                                               int64_t period_ms, const delayq_job_options *given,
                                               delayq_future **future)
{
    return schedule(client, queue, payload, periodic(given, delay_ms, period_ms, DELAYQ_FROM_ACK),
                    future);
}

delayq_status delayq_schedule_with_period(delayq_client *client, delayq_bytes queue,
                                          delayq_bytes payload, int64_t delay_ms, int64_t period_ms,
                                          const delayq_job_options *given, delayq_future **future)
{
    return schedule(client, queue, payload, periodic(given, delay_ms, period_ms, DELAYQ_FROM_TAKE),
                    future);
}

delayq_status delayq_schedule_cron(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                                   const char *cron, const char *zone,
                                   const delayq_job_options *given, delayq_future **future)
{
    delayq_job_options options = options_of_job(given);

    options.cron = cron ? cron : "";
    options.zone = zone;
    return schedule(client, queue, payload, options, future);
}
