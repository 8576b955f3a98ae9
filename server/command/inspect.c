/* Commands that only look. */
#include "base/duration.h"
#include "command/command.h"
#include "command/job_map.h"
#include "core/shelf.h"
#include "core/view.h"

#include <inttypes.h>

enum {
    LIST_MAX_JOBS = 10000,
    PAGE_JOBS = 100
};

static const struct arg queue_args[] = {QUEUE_ARG, {0}};
static const struct arg job_args[] = {QUEUE_ARG, ID_ARG, {0}};

static bool write_job_or_null(struct reply *reply, const struct job *job, bool payload)
{
    if (job)
        job_map_write(reply, job, payload);
    else
        reply_null_list(reply);
    return true;
}

static bool write_jobs(struct reply *reply, const GPtrArray *jobs, bool payloads)
{
    reply_list(reply, jobs->len);
    for (size_t i = 0; i < jobs->len; i++)
        job_map_write(reply, jobs->pdata[i], payloads);
    return true;
}

static bool run_job(struct call *call)
{
    return write_job_or_null(call->reply, call_job_by_id(call), true);
}

enum {
    QUEUE,
    COUNT,
    NOPAYLOAD,
    STATE,
    CURSOR
};

#define LIST_ARGS                                                                                  \
    QUEUE_ARG, [COUNT] = {"COUNT", "n", ARG_INTEGER, .least = 1, .most = LIST_MAX_JOBS},           \
               [NOPAYLOAD] = {"NOPAYLOAD", .type = ARG_FLAG}

static const struct arg peek_args[] = {LIST_ARGS, {0}};
static const struct arg jobs_args[] = {
    LIST_ARGS,
    [STATE] = {"STATE", "state", ARG_CHOICE, .choices = CHOICES(STATE_NAMES)},
    [CURSOR] = {"CURSOR", "cursor", ARG_INTEGER, .most = INT64_MAX},
    {0},
};

static bool run_peek(struct call *call)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    bool payloads = !args_has(&call->args, NOPAYLOAD);

    view_upcoming(call->queue, (size_t)args_number(&call->args, COUNT, 1), payloads, jobs);
    if (args_has(&call->args, COUNT))
        return write_jobs(call->reply, jobs, payloads);
    return write_job_or_null(call->reply, jobs->len > 0 ? jobs->pdata[0] : NULL, payloads);
}

static bool run_jobs(struct call *call)
{
    const struct args *args = &call->args;
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    bool payloads = !args_has(args, NOPAYLOAD);
    uint64_t cursor = view_page(call->queue, (enum job_state)args_number(args, STATE, ANY_STATE),
                                (uint64_t)args_number(args, CURSOR, 0),
                                (size_t)args_number(args, COUNT, PAGE_JOBS), payloads, jobs);
    g_autofree char *text = g_strdup_printf("%" PRIu64, cursor);

    reply_list(call->reply, 2);
    reply_text(call->reply, text);
    return write_jobs(call->reply, jobs, payloads);
}

static bool run_qlen(struct call *call)
{
    reply_integer(call->reply, queue_length(call->queue));
    return true;
}

/* Returns the number of pairs that it wrote, as do the two after it. */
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
    const struct job *next = shelf_first(queue, JOB_DELAYED);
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

static bool run_qstat(struct call *call)
{
    size_t mark = reply_mark(call->reply);
    size_t pairs = put_counts(call->reply, call->queue);

    pairs += put_settings(call->reply, call->queue);
    reply_close_map(call->reply, mark, pairs);
    return true;
}

static const struct arg queues_args[] = {
    {.name = "pattern", .type = ARG_TEXT, .flags = ARG_OPTIONAL}, {0}};

static bool check_queues(struct call *call)
{
    return args_text(&call->args, 0).size <= KIB ||
           refuse(call, "ERR pattern has at most 1024 bytes");
}

static bool run_queues(struct call *call)
{
    struct bytes pattern = args_text(&call->args, 0);
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    for (GTreeNode *node = g_tree_node_first(call->core->queue_names); node;
         node = g_tree_node_next(node)) {
        const struct queue *queue = g_tree_node_value(node);

        if (queue_is_listed(queue) && (!pattern.data || bytes_match(queue->name, pattern))) {
            reply_bytes(call->reply, queue->name);
            count++;
        }
    }
    reply_close_list(call->reply, mark, count);
    return true;
}

static bool has_no_sweep(struct call *call)
{
    return call->core->sweeps == 0;
}

static bool run_dbsize(struct call *call)
{
    reply_integer(call->reply, core_job_count(call->core));
    return true;
}

const struct command inspect_commands[] = {
    {.name = "JOB", .summary = "Show a job", .args = job_args, .run = run_job},
    {.name = "PEEK", .summary = "Show the jobs that come next", .args = peek_args, .run = run_peek},
    {.name = "JOBS", .summary = "Page through a queue's jobs", .args = jobs_args, .run = run_jobs},
    {.name = "QLEN",
     .summary = "Count a queue's delayed and ready jobs",
     .args = queue_args,
     .run = run_qlen},
    {.name = "QSTAT",
     .summary = "Show a queue's counts and settings",
     .args = queue_args,
     .run = run_qstat},
    {.name = "QUEUES",
     .summary = "List the queues",
     .args = queues_args,
     .check = check_queues,
     .run = run_queues},
    {.name = "DBSIZE",
     .summary = "Count the jobs in all queues",
     .args = no_args,
     .is_ready = has_no_sweep,
     .run = run_dbsize},
    {0},
};
