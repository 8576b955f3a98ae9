#include "protocol/commands.h"

#include "base/minmax.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_BACKOFF_STEPS = 32
};

static void add_flag(struct request *request, const char *token, bool set)
{
    if (set)
        request_add_text(request, token);
}

static void add_value(struct request *request, const char *token, delayq_bytes value)
{
    if (!value.data)
        return;
    request_add_text(request, token);
    request_add(request, value);
}

struct request command_on_queue(const char *name, enum shape shape, bool resendable,
                                delayq_bytes queue)
{
    struct request request = request_of(name, shape, resendable);

    request_add(&request, queue);
    return request;
}

struct request command_on_job(const char *name, enum shape shape, bool resendable,
                              delayq_bytes queue, delayq_bytes job)
{
    struct request request = command_on_queue(name, shape, resendable, queue);

    request_add(&request, job);
    return request;
}

struct request command_look(delayq_bytes queue, delayq_bytes id, bool payload)
{
    struct request request = command_on_job("JOB", SHAPE_LIST, true, queue, id);

    add_flag(&request, "NOPAYLOAD", !payload);
    return request;
}

struct request command_list(struct request request, const char *state, size_t count, bool payloads)
{
    request_add_number(&request, "COUNT", (int64_t)LEAST(count, TAKE_MAX_JOBS), "");
    add_flag(&request, "NOPAYLOAD", !payloads);
    add_value(&request, "STATE", delayq_str(state));
    return request;
}

struct request command_at_cursor(struct request request, const uint64_t *cursor)
{
    request_add_number(&request, "CURSOR", cursor ? (int64_t)*cursor : 0, "");
    return request;
}

struct request command_children(delayq_bytes queue, delayq_bytes id, const char *state,
                                size_t count, bool payloads)
{
    return command_list(command_on_job("CHILDREN", SHAPE_PAIR, true, queue, id), state, count,
                        payloads);
}

/* One wait too many is enough for the server to name the limit. */
void command_add_backoff_steps(struct request *request, const int64_t *steps_ms, size_t count)
{
    char text[(MOST_BACKOFF_STEPS + 1) * sizeof ",-9223372036854775808ms"];
    size_t size = 0;

    if (count > 0 && !steps_ms)
        request->flaw = DELAYQ_E_INVALID;
    for (size_t i = 0; steps_ms && i < LEAST(count, MOST_BACKOFF_STEPS + 1); i++)
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%" PRId64 "ms", i ? "," : "",
                                 steps_ms[i] == DELAYQ_ZERO ? 0 : steps_ms[i]);
    add_value(request, "BACKOFF", delayq_buf(size ? text : NULL, size));
}

struct request command_of_words(size_t count, const delayq_bytes *words)
{
    struct request request = request_of(NULL, SHAPE_ANY, false);

    for (size_t i = 0; words && i < count; i++)
        request_add(&request, words[i]);
    return request;
}

static void add_schedule(struct request *request, const delayq_job_options *options)
{
    request_add_option(request, "EVERY", options->every_ms, "ms");
    add_value(request, "EVERY", delayq_str(options->calendar));
    add_flag(request, "CALENDAR", options->calendar != NULL);
    if (options->from != DELAYQ_FROM_DUE)
        add_value(request, "FROM", delayq_str(options->from == DELAYQ_FROM_TAKE ? "TAKE" : "ACK"));
    add_value(request, "CRON", delayq_str(options->cron));
    add_value(request, "TZ", delayq_str(options->zone));
    add_flag(request, "CATCHUP", options->catchup);
    request_add_option(request, "TIMES", options->times, "");
    request_add_option(request, "UNTIL", options->until_ms, "");
    add_flag(request, "STOPONFAIL", options->stop_on_fail);
}

static void add_parent(struct request *request, delayq_bytes queue,
                       const delayq_job_options *options)
{
    if (options->parent_id.data || options->parent_queue.data) {
        add_value(request, "PARENT", options->parent_queue.data ? options->parent_queue : queue);
        request_add(request, options->parent_id);
    }
    add_flag(request, "OPTIONAL", options->optional);
}

struct request command_enqueue(delayq_bytes queue, delayq_bytes payload,
                               const delayq_job_options *given)
{
    struct request request = command_on_job("ENQUEUE", SHAPE_TEXT, false, queue, payload);
    delayq_job_options options;

    request_read_options(&request, &options, sizeof options, given);

    /* Without KEEP the job could run and be gone before the second try, and so run twice. */
    request.resendable = options.id.data && options.keep_ms > 0 && !options.replace;
    request.remembered_ms = options.keep_ms;
    add_value(&request, "ID", options.id);
    add_flag(&request, "REPLACE", options.replace);
    request_add_option(&request, "DELAY", GREATEST(options.delay_ms, 0), "ms");
    request_add_option(&request, "AT", options.at_ms, "");
    if (options.priority)
        request_add_number(&request, "PRIORITY", options.priority, "");
    add_value(&request, "GROUP", options.group);
    request_add_option(&request, "LEASE", options.lease_ms, "ms");
    request_add_option(&request, "ATTEMPTS", options.attempts, "");
    request_add_option(&request, "BACKOFF", options.backoff_ms, "ms");
    command_add_backoff_steps(&request, options.backoff_steps_ms, options.backoff_step_count);
    request_add_option(&request, "MAXLATE", options.maxlate_ms, "ms");
    request_add_option(&request, "KEEP", options.keep_ms, "ms");
    request_add_option(&request, "HISTORY", options.history, "");
    request_add_option(&request, "MAXWAIT", options.maxwait_ms, "ms");
    request_add_option(&request, "SPREAD", options.spread_ms, "ms");
    add_flag(&request, "PAUSED", options.paused);
    add_parent(&request, queue, &options);
    add_schedule(&request, &options);
    return request;
}

struct request command_take(bool blocking, delayq_bytes queue, const delayq_take_options *given)
{
    struct request request =
        command_on_queue(blocking ? "BTAKE" : "TAKE", SHAPE_DELIVERIES, false, queue);
    delayq_take_options options;

    request_read_options(&request, &options, sizeof options, given);
    request.resendable = request.is_urgent = !options.noack;
    for (size_t i = 0; options.other_queues && i < options.other_queue_count; i++) {
        request_add_text(&request, "OR");
        request_add(&request, options.other_queues[i]);
    }
    request_add_option(&request, "LEASE", options.lease_ms, "ms");
    add_flag(&request, "FAIR", options.fair);
    add_flag(&request, "NOACK", options.noack);
    return request;
}

static struct request on_lease(const char *name, delayq_bytes queue, delayq_bytes receipt)
{
    struct request request = command_on_job(name, SHAPE_YES_OR_NO, true, queue, receipt);

    request.is_urgent = true;
    return request;
}

struct request command_ack(delayq_bytes queue, delayq_bytes receipt, delayq_bytes result)
{
    struct request request = on_lease("ACK", queue, receipt);

    add_value(&request, "RESULT", result);
    return request;
}

struct request command_nack(delayq_bytes queue, delayq_bytes receipt,
                            const delayq_nack_options *given)
{
    const size_t kept_error_bytes = 4096 + 1; /* one more shows the server where a character ends */
    struct request request = on_lease("NACK", queue, receipt);
    delayq_nack_options options;

    request_read_options(&request, &options, sizeof options, given);
    add_value(&request, "ERROR",
              delayq_buf(options.error.data, LEAST(options.error.size, kept_error_bytes)));
    request_add_option(&request, "DELAY", options.delay_ms, "ms");
    add_flag(&request, "DEAD", options.dead);
    add_flag(&request, "SNOOZE", options.snooze);
    add_flag(&request, "PAUSEGROUP", options.pause_group);
    add_flag(&request, "RELEASE", options.release);
    return request;
}

struct request command_hand_back(const delayq_delivery *delivery, bool to_its_place)
{
    delayq_nack_options options = {
        .size = sizeof options, .snooze = !to_its_place, .release = to_its_place};

    return command_nack(delayq_delivery_queue(delivery), delayq_delivery_receipt(delivery),
                        &options);
}

struct request command_extend_with(delayq_bytes queue, delayq_bytes receipt,
                                   const delayq_extend_options *given)
{
    struct request request = on_lease("EXTEND", queue, receipt);
    delayq_extend_options options;

    request_read_options(&request, &options, sizeof options, given);
    if (options.lease_ms)
        request_add_number(&request, NULL, options.lease_ms, "ms");
    add_value(&request, "PROGRESS", options.progress);
    return request;
}

struct request command_extend(delayq_bytes queue, delayq_bytes receipt, int64_t lease_ms)
{
    delayq_extend_options options = {.size = sizeof options, .lease_ms = lease_ms};

    return command_extend_with(queue, receipt, &options);
}

/* A second one could remove a new job that has taken the id meanwhile. */
struct request command_cancel(delayq_bytes queue, delayq_bytes id)
{
    return command_on_job("CANCEL", SHAPE_TEXT, false, queue, id);
}

struct request command_pause(const char *name, delayq_bytes queue,
                             const delayq_pause_options *given)
{
    struct request request = command_on_queue(name, SHAPE_TEXT, true, queue);
    delayq_pause_options options;

    request_read_options(&request, &options, sizeof options, given);
    add_value(&request, "GROUP", options.group);
    add_value(&request, "ID", options.id);
    request_add_option(&request, "FOR", options.for_ms, "ms");
    return request;
}
