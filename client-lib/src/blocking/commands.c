/* The typed calls that make, take, answer and change single jobs. */
#include "protocol/commands.h"
#include "base/minmax.h"
#include "blocking/client.h"

delayq_status delayq_command(delayq_client *client, size_t count, const delayq_bytes *words,
                             delayq_reply **reply)
{
    return client_call(client, command_of_words(count, words), reply);
}

delayq_status delayq_enqueue(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                             const delayq_job_options *options, delayq_id *id)
{
    delayq_reply *reply;
    delayq_status status = client_call(client, command_enqueue(queue, payload, options), &reply);

    reply_copy_name(id, reply);
    delayq_reply_free(reply);
    return status;
}

delayq_status delayq_load(delayq_client *client, delayq_bytes queue, const delayq_reply *job)
{
    struct request request = command_on_queue("JOBLOAD", SHAPE_TEXT, false, queue);

    for (size_t i = 0; i < delayq_reply_count(job); i += 2) {
        const delayq_reply *value = delayq_reply_item(job, i + 1);

        if (!value)
            continue;
        request_add(&request, delayq_reply_text(delayq_reply_item(job, i)));
        if (delayq_reply_is_number(value))
            request_add_number(&request, NULL, delayq_reply_number(value), "");
        else
            request_add(&request, delayq_reply_text(value));
    }
    return client_call(client, request, NULL);
}

delayq_status delayq_cron_next(delayq_client *client, const char *cron, const char *zone,
                               int64_t after_ms, int64_t *slots_ms, size_t capacity, size_t *count)
{
    struct request request =
        command_on_job("CRONNEXT", SHAPE_LIST, true, delayq_str(cron), delayq_str("TZ"));
    delayq_reply *reply;

    request_add_text(&request, zone ? zone : "UTC");
    request_add_option(&request, "AFTER", after_ms, "");
    request_add_number(&request, "COUNT", (int64_t)capacity, "");

    delayq_status status = client_call(client, request, &reply);
    size_t found = LEAST(delayq_reply_count(reply), capacity);

    for (size_t i = 0; slots_ms && i < found; i++)
        slots_ms[i] = delayq_reply_number(delayq_reply_item(reply, i));
    if (count)
        *count = found;
    delayq_reply_free(reply);
    return status;
}

delayq_status delayq_take_many(delayq_client *client, delayq_bytes queue, int64_t timeout_ms,
                               const delayq_take_options *options, delayq_delivery **deliveries,
                               size_t capacity, size_t *count)
{
    struct request request = command_take(timeout_ms > 0, queue, options);
    delayq_reply *reply;

    request_add_number(&request, "COUNT", (int64_t)LEAST(capacity, TAKE_MAX_JOBS), "");

    delayq_status status = timeout_ms > 0 ? client_call_waiting(client, request, timeout_ms, &reply)
                                          : client_call(client, request, &reply);
    size_t taken = LEAST(delayq_reply_count(reply), capacity);

    for (size_t i = 0; deliveries && i < capacity; i++)
        deliveries[i] = i < taken ? (delayq_delivery *)reply_detach((redisReply *)reply, i) : NULL;
    if (count)
        *count = taken;
    delayq_reply_free(reply);
    return status;
}

delayq_status delayq_take(delayq_client *client, delayq_bytes queue,
                          const delayq_take_options *options, delayq_delivery **delivery)
{
    return delayq_poll_timed(client, queue, DELAYQ_FOREVER, options, delivery);
}

delayq_status delayq_poll(delayq_client *client, delayq_bytes queue,
                          const delayq_take_options *options, delayq_delivery **delivery)
{
    return delayq_poll_timed(client, queue, 0, options, delivery);
}

delayq_status delayq_poll_timed(delayq_client *client, delayq_bytes queue, int64_t timeout_ms,
                                const delayq_take_options *options, delayq_delivery **delivery)
{
    return delayq_take_many(client, queue, timeout_ms, options, delivery, 1, NULL);
}

delayq_status delayq_drain(delayq_client *client, delayq_bytes queue,
                           const delayq_take_options *options, delayq_delivery **deliveries,
                           size_t capacity, size_t *count)
{
    return delayq_take_many(client, queue, 0, options, deliveries, capacity, count);
}

delayq_status delayq_ack(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                         delayq_bytes result)
{
    return client_call(client, command_ack(queue, receipt, result), NULL);
}

delayq_status delayq_nack(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                          const delayq_nack_options *options)
{
    return client_call(client, command_nack(queue, receipt, options), NULL);
}

delayq_status delayq_extend(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                            int64_t lease_ms)
{
    return client_call(client, command_extend(queue, receipt, lease_ms), NULL);
}

delayq_status delayq_extend_with(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                                 const delayq_extend_options *options)
{
    return client_call(client, command_extend_with(queue, receipt, options), NULL);
}

delayq_status delayq_history(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                             size_t count, delayq_reply **entries)
{
    const size_t most_entries = 100;
    struct request request = command_on_job("HISTORY", SHAPE_LIST, true, queue, id);

    request_add_option(&request, "COUNT", (int64_t)LEAST(count, most_entries), "");
    return client_call(client, request, entries);
}

delayq_status delayq_run_now(delayq_client *client, delayq_bytes queue, delayq_bytes id)
{
    return client_call(client, command_on_job("RUNNOW", SHAPE_YES_OR_NO, false, queue, id), NULL);
}

delayq_status delayq_job(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                         delayq_reply **job)
{
    return client_call(client, command_look(queue, id, true), job);
}

delayq_status delayq_job_group(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                               delayq_id *group)
{
    delayq_reply *job;
    delayq_status status = client_call(client, command_look(queue, id, false), &job);

    if (status == DELAYQ_E_INVALID)
        status = delayq_job(client, queue, id, &job);
    reply_copy_name(group, delayq_reply_field(job, "group"));
    delayq_reply_free(job);
    return status;
}

delayq_status delayq_cancel(delayq_client *client, delayq_bytes queue, delayq_bytes id)
{
    return client_call(client, command_cancel(queue, id), NULL);
}

delayq_status delayq_retry(delayq_client *client, delayq_bytes queue, delayq_bytes id)
{
    return client_call(client, command_on_job("RETRY", SHAPE_YES_OR_NO, false, queue, id), NULL);
}

static delayq_status reschedule(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                const char *token, int64_t value, const char *unit)
{
    struct request request = command_on_job("RESCHEDULE", SHAPE_YES_OR_NO, false, queue, id);

    request_add_number(&request, token, value, unit);
    return client_call(client, request, NULL);
}

delayq_status delayq_reschedule(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                int64_t delay_ms)
{
    return reschedule(client, queue, id, "DELAY", GREATEST(delay_ms, 0), "ms");
}

delayq_status delayq_reschedule_at(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                   int64_t at_ms)
{
    return reschedule(client, queue, id, "AT", at_ms, "");
}
