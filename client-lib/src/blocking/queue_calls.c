/* The typed calls that look at or manage a whole queue, one group of it, or a tree of jobs. */
#include "blocking/client.h"
#include "protocol/commands.h"

#include <inttypes.h>
#include <stdio.h>

static delayq_status call_for_number(delayq_client *client, struct request request, int64_t *number)
{
    delayq_reply *reply;
    delayq_status status = client_call(client, request, &reply);

    if (number)
        *number = delayq_reply_number(reply);
    delayq_reply_free(reply);
    return status;
}

static delayq_status call_for_page(delayq_client *client, struct request request, uint64_t *cursor,
                                   delayq_reply **items)
{
    delayq_reply *page;
    delayq_status status = client_call(client, command_at_cursor(request, cursor), &page);

    reply_split_page(page, cursor, items);
    return status;
}

static struct request in_group(struct request request, delayq_bytes group)
{
    request_add_text(&request, "GROUP");
    request_add(&request, group);
    return request;
}

static struct request list_request(const char *name, enum shape shape, delayq_bytes queue,
                                   size_t count, bool payloads)
{
    return command_list(command_on_queue(name, shape, true, queue), NULL, count, payloads);
}

static struct request jobs_request(delayq_bytes queue, const char *state, size_t count,
                                   bool payloads)
{
    return command_list(command_on_queue("JOBS", SHAPE_PAIR, true, queue), state, count, payloads);
}

delayq_status delayq_peek(delayq_client *client, delayq_bytes queue, delayq_reply **job)
{
    return client_call(client, command_on_queue("PEEK", SHAPE_LIST, true, queue), job);
}

delayq_status delayq_group_peek(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                delayq_reply **job)
{
    return client_call(client, in_group(command_on_queue("PEEK", SHAPE_LIST, true, queue), group),
                       job);
}

delayq_status delayq_peek_many(delayq_client *client, delayq_bytes queue, size_t count,
                               bool payloads, delayq_reply **jobs)
{
    return client_call(client, list_request("PEEK", SHAPE_LIST, queue, count, payloads), jobs);
}

delayq_status delayq_group_peek_many(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                     size_t count, bool payloads, delayq_reply **jobs)
{
    return client_call(
        client, in_group(list_request("PEEK", SHAPE_LIST, queue, count, payloads), group), jobs);
}

delayq_status delayq_jobs(delayq_client *client, delayq_bytes queue, const char *state,
                          size_t count, bool payloads, uint64_t *cursor, delayq_reply **jobs)
{
    return call_for_page(client, jobs_request(queue, state, count, payloads), cursor, jobs);
}

delayq_status delayq_group_jobs(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                const char *state, size_t count, bool payloads, uint64_t *cursor,
                                delayq_reply **jobs)
{
    return call_for_page(client, in_group(jobs_request(queue, state, count, payloads), group),
                         cursor, jobs);
}

delayq_status delayq_groups(delayq_client *client, delayq_bytes queue, size_t count,
                            uint64_t *cursor, delayq_reply **groups)
{
    return call_for_page(client, list_request("GROUPS", SHAPE_PAIR, queue, count, true), cursor,
                         groups);
}

delayq_status delayq_size(delayq_client *client, delayq_bytes queue, int64_t *size)
{
    return call_for_number(client, command_on_queue("QLEN", SHAPE_NUMBER, true, queue), size);
}

delayq_status delayq_group_size(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                int64_t *size)
{
    return call_for_number(
        client, in_group(command_on_queue("QLEN", SHAPE_NUMBER, true, queue), group), size);
}

delayq_status delayq_queue_stat(delayq_client *client, delayq_bytes queue, delayq_reply **stat)
{
    return client_call(client, command_on_queue("QSTAT", SHAPE_LIST, true, queue), stat);
}

delayq_status delayq_group_stat(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                delayq_reply **stat)
{
    return client_call(client, in_group(command_on_queue("QSTAT", SHAPE_LIST, true, queue), group),
                       stat);
}

delayq_status delayq_retry_all(delayq_client *client, delayq_bytes queue, int64_t *count)
{
    return call_for_number(client, command_on_queue("RETRYALL", SHAPE_NUMBER, false, queue), count);
}

delayq_status delayq_group_retry_all(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                     int64_t *count)
{
    return call_for_number(
        client, in_group(command_on_queue("RETRYALL", SHAPE_NUMBER, false, queue), group), count);
}

delayq_status delayq_purge(delayq_client *client, delayq_bytes queue, const char *state,
                           int64_t *count)
{
    return call_for_number(
        client, command_on_job("PURGE", SHAPE_NUMBER, false, queue, delayq_str(state)), count);
}

delayq_status delayq_group_purge(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                 const char *state, int64_t *count)
{
    return call_for_number(
        client,
        in_group(command_on_job("PURGE", SHAPE_NUMBER, false, queue, delayq_str(state)), group),
        count);
}

delayq_status delayq_queue_delete(delayq_client *client, delayq_bytes queue, int64_t *count)
{
    return call_for_number(client, command_on_queue("QDEL", SHAPE_NUMBER, false, queue), count);
}

delayq_status delayq_children(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                              const char *state, size_t count, bool payloads, uint64_t *cursor,
                              delayq_reply **jobs)
{
    return call_for_page(client, command_children(queue, id, state, count, payloads), cursor, jobs);
}

static struct request with_children(struct request request)
{
    request_add_text(&request, "CHILDREN");
    return request;
}

delayq_status delayq_cancel_with_children(delayq_client *client, delayq_bytes queue,
                                          delayq_bytes id)
{
    return client_call(client, with_children(command_cancel(queue, id)), NULL);
}

delayq_status delayq_retry_children(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                    int64_t *count)
{
    return call_for_number(
        client, with_children(command_on_job("RETRY", SHAPE_NUMBER, false, queue, id)), count);
}

delayq_status delayq_skip_failed(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                 int64_t *count)
{
    return call_for_number(client, command_on_job("SKIPFAILED", SHAPE_NUMBER, false, queue, id),
                           count);
}

delayq_status delayq_pause(delayq_client *client, delayq_bytes queue)
{
    return delayq_pause_with(client, queue, NULL);
}

delayq_status delayq_resume(delayq_client *client, delayq_bytes queue)
{
    return delayq_resume_with(client, queue, NULL);
}

delayq_status delayq_pause_with(delayq_client *client, delayq_bytes queue,
                                const delayq_pause_options *options)
{
    return client_call(client, command_pause("PAUSE", queue, options), NULL);
}

delayq_status delayq_resume_with(delayq_client *client, delayq_bytes queue,
                                 const delayq_pause_options *options)
{
    return client_call(client, command_pause("RESUME", queue, options), NULL);
}

static void add_rate(struct request *request, const char *token, int64_t count, int64_t span_ms)
{
    char rate[64];

    if (!count)
        return;
    snprintf(rate, sizeof rate, "%" PRId64 "/%" PRId64 "ms", count, span_ms);
    request_add_text(request, token);
    request_add_text(request, count == DELAYQ_DEFAULT ? "DEFAULT" : rate);
}

/* Any other value goes as it is, for the server to refuse. */
static void add_ordered(struct request *request, int64_t ordered)
{
    static const char *const words[] = {[DELAYQ_ORDERED_NO] = "no",
                                        [DELAYQ_ORDERED_YES] = "yes",
                                        [DELAYQ_ORDERED_STRICT] = "strict"};

    if (ordered < DELAYQ_ORDERED_YES || ordered > DELAYQ_ORDERED_NO) {
        request_add_option(request, "ORDERED", ordered, "");
        return;
    }
    request_add_text(request, "ORDERED");
    request_add_text(request, words[ordered]);
}

delayq_status delayq_queue_set(delayq_client *client, delayq_bytes queue,
                               const delayq_queue_options *given)
{
    struct request request = command_on_queue("QSET", SHAPE_TEXT, true, queue);
    delayq_queue_options options;

    request_read_options(&request, &options, sizeof options, given);
    request_add_option(&request, "LEASE", options.lease_ms, "ms");
    request_add_option(&request, "ATTEMPTS", options.attempts, "");
    request_add_option(&request, "BACKOFF", options.backoff_ms, "ms");
    command_add_backoff_steps(&request, options.backoff_steps_ms, options.backoff_step_count);
    request_add_option(&request, "HISTORY", options.history, "");
    request_add_option(&request, "KEEP", options.keep_ms, "ms");
    request_add_option(&request, "KEEPDEAD", options.keep_dead_ms, "ms");
    request_add_option(&request, "MAXLEN", options.maxlen, "");
    request_add_option(&request, "CONCURRENCY", options.concurrency, "");
    add_rate(&request, "RATE", options.rate, options.rate_span_ms);
    add_ordered(&request, options.ordered);
    request_add_option(&request, "GROUPMAXLEN", options.group_maxlen, "");
    request_add_option(&request, "GROUPCONCURRENCY", options.group_concurrency, "");
    add_rate(&request, "GROUPRATE", options.group_rate, options.group_rate_span_ms);
    return client_call(client, request, NULL);
}

delayq_status delayq_group_set(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                               const delayq_group_options *given)
{
    struct request request = in_group(command_on_queue("QSET", SHAPE_TEXT, true, queue), group);
    delayq_group_options options;

    request_read_options(&request, &options, sizeof options, given);
    request_add_option(&request, "MAXLEN", options.maxlen, "");
    request_add_option(&request, "CONCURRENCY", options.concurrency, "");
    add_rate(&request, "RATE", options.rate, options.rate_span_ms);
    return client_call(client, request, NULL);
}
