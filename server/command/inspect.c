/* Commands that only look. */

#include "cluster/routing.h"
#include "command/job_map.h"
#include "command/queue_map.h"
#include "command/tree_edits.h"
#include "core/listing.h"
#include "request/exec_forecast.h"
#include "request/rights.h"

#include <inttypes.h>

enum {
    LIST_MAX_JOBS = 10000,
    PAGE_JOBS = 100
};

static const struct arg queue_args[] = {QUEUE_ARG, GROUP_ARG(.flags = 0), {0}};
static const struct arg job_args[] = {QUEUE_ARG, ID_ARG, {"NOPAYLOAD", .type = ARG_FLAG}, {0}};

static bool write_job_or_null(struct call *call, const struct job *job, struct map_style style)
{
    style.excerpt_bytes = call->session->excerpt_bytes;
    if (job)
        job_map_write(call->reply, job, style);
    else
        reply_null_list(call->reply);
    return true;
}

static bool run_job(struct call *call)
{
    return write_job_or_null(call, call_job_by_id(call),
                             (struct map_style){.payload = !args_has(&call->args, 2)});
}

static const struct arg history_args[] = {
    QUEUE_ARG, ID_ARG, {"COUNT", "n", ARG_INTEGER, .least = 1, .most = LIST_MAX_JOBS}, {0}};

static bool run_history(struct call *call)
{
    const struct job *job = call_job_by_id(call);
    struct history_entry entries[HISTORY_MAX];

    if (!job)
        return refuse_as_no_job(call, args_text(&call->args, 1));

    int64_t most = MIN(args_number(&call->args, 2, HISTORY_MAX), job_option(job, OPTION_HISTORY));
    size_t count = history_read(job_history(job), (size_t)most, entries);

    reply_list(call->reply, count);
    for (size_t i = 0; i < count; i++)
        history_entry_write(call->reply, &entries[i]);
    return true;
}

static bool foresee_history(struct forecast *forecast, struct call *call)
{
    enum job_state state;

    return forecast_job_state(forecast, call, args_text(&call->args, 1), &state);
}

enum {
    QUEUE,
    COUNT,
    NOPAYLOAD,
    GROUP,
    STATE,
    CURSOR,
    WITHSEQUENCE,
    AFTER = NOPAYLOAD + 1
};

#define LIST_ARGS                                                                                  \
    QUEUE_ARG, [COUNT] = {"COUNT", "n", ARG_INTEGER, .least = 1, .most = LIST_MAX_JOBS},           \
               [NOPAYLOAD] = {"NOPAYLOAD", .type = ARG_FLAG}

static const struct arg list_args[] = {LIST_ARGS, {0}};
static const struct arg peek_args[] = {LIST_ARGS, [GROUP] = GROUP_ARG(.flags = 0), {0}};
static const struct arg jobs_args[] = {
    LIST_ARGS,
    [GROUP] = GROUP_ARG(.flags = 0),
    [STATE] = {"STATE", "state", ARG_CHOICE, .choices = CHOICES(STATE_NAMES)},
    [CURSOR] = {"CURSOR", "cursor", ARG_INTEGER, .most = INT64_MAX},
    [WITHSEQUENCE] = {"WITHSEQUENCE", .type = ARG_FLAG},
    {0},
};

static const struct arg schedules_args[] = {
    LIST_ARGS, [AFTER] = {"AFTER", "id", .type = ARG_ID}, {0}};

/* Pass it to write_jobs, which frees it. */
static struct listing listing_of(const struct call *call, int64_t usual_count)
{
    const struct args *args = &call->args;

    return (struct listing){.queue = call->queue,
                            .count = (size_t)args_number(args, COUNT, usual_count),
                            .payload_bytes =
                                args_has(args, NOPAYLOAD) ? 0 : call->session->excerpt_bytes,
                            .jobs = g_ptr_array_new()};
}

static struct map_style style_of(const struct call *call)
{
    return (struct map_style){.payload = !args_has(&call->args, NOPAYLOAD),
                              .sequence = args_has(&call->args, WITHSEQUENCE)};
}

static bool write_jobs(struct call *call, const struct listing *listing)
{
    g_autoptr(GPtrArray) jobs = listing->jobs;

    reply_list(call->reply, jobs->len);
    for (size_t i = 0; i < jobs->len; i++)
        write_job_or_null(call, jobs->pdata[i], style_of(call));
    return true;
}

static bool run_peek(struct call *call)
{
    struct listing listing = listing_of(call, 1);

    listing.group = args_text(&call->args, GROUP);
    listing_upcoming(&listing);
    if (args_has(&call->args, COUNT))
        return write_jobs(call, &listing);

    g_autoptr(GPtrArray) jobs = listing.jobs;

    return write_job_or_null(call, jobs->len > 0 ? jobs->pdata[0] : NULL, style_of(call));
}

static void begin_page(struct reply *reply, uint64_t cursor)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, cursor);

    reply_list(reply, 2);
    reply_text(reply, text);
}

static bool run_jobs(struct call *call)
{
    struct listing listing = listing_of(call, PAGE_JOBS);

    listing.group = args_text(&call->args, GROUP);
    listing.state = (enum job_state)args_number(&call->args, STATE, ANY_STATE);
    begin_page(call->reply, listing_page(&listing, (uint64_t)args_number(&call->args, CURSOR, 0)));
    return write_jobs(call, &listing);
}

/* As in JOBS, but for the id and the count. */
enum {
    CHILDREN_COUNT = GROUP
};

static const struct arg children_args[] = {
    QUEUE_ARG,
    ID_ARG,
    [NOPAYLOAD] = {"NOPAYLOAD", .type = ARG_FLAG},
    [CHILDREN_COUNT] = {"COUNT", "n", ARG_INTEGER, .least = 1, .most = LIST_MAX_JOBS},
    [STATE] = {"STATE", "state", ARG_CHOICE, .choices = CHOICES(STATE_NAMES)},
    [CURSOR] = {"CURSOR", "cursor", ARG_INTEGER, .most = INT64_MAX},
    {0},
};

static bool run_children(struct call *call)
{
    const struct job *parent = call_job_by_id(call);

    if (!parent)
        return refuse_as_no_job(call, args_text(&call->args, 1));

    struct listing listing = listing_of(call, PAGE_JOBS);

    listing.count = (size_t)args_number(&call->args, CHILDREN_COUNT, PAGE_JOBS);
    listing.state = (enum job_state)args_number(&call->args, STATE, ANY_STATE);

    uint64_t cursor =
        listing_children(&listing, parent, (uint64_t)args_number(&call->args, CURSOR, 0));

    for (size_t i = 0; i < listing.jobs->len; i++) {
        if (!rights_check_reach(call->session, job_queue(listing.jobs->pdata[i]), &call->failure)) {
            g_ptr_array_unref(listing.jobs);
            return false;
        }
    }
    begin_page(call->reply, cursor);
    return write_jobs(call, &listing);
}

static bool run_schedules(struct call *call)
{
    struct listing listing = listing_of(call, PAGE_JOBS);

    listing_schedules(&listing,
                      args_has(&call->args, AFTER) ? args_text(&call->args, AFTER) : bytes_of(""));
    return write_jobs(call, &listing);
}

static bool run_failing(struct call *call)
{
    struct listing listing = listing_of(call, PAGE_JOBS);

    listing_failing(&listing);
    return write_jobs(call, &listing);
}

static bool run_qlen(struct call *call)
{
    reply_integer(call->reply, queue_length_of(call->queue, args_text(&call->args, 1)));
    return true;
}

static bool run_qstat(struct call *call)
{
    if (args_has(&call->args, 1))
        group_map_write(call->reply, call->queue, args_text(&call->args, 1));
    else
        queue_map_write(call->reply, call->queue);
    return true;
}

enum {
    GROUPS_CURSOR = COUNT + 1
};

static const struct arg groups_args[] = {
    QUEUE_ARG,
    [COUNT] = {"COUNT", "n", ARG_INTEGER, .least = 1, .most = LIST_MAX_JOBS},
    [GROUPS_CURSOR] = {"CURSOR", "cursor", ARG_INTEGER, .most = INT64_MAX},
    {0},
};

static bool run_groups(struct call *call)
{
    const struct args *args = &call->args;
    g_autoptr(GPtrArray) groups = g_ptr_array_new();

    begin_page(call->reply,
               listing_groups(call->queue, (uint64_t)args_number(args, GROUPS_CURSOR, 0),
                              (size_t)args_number(args, COUNT, PAGE_JOBS), groups));
    reply_list(call->reply, groups->len);
    for (size_t i = 0; i < groups->len; i++)
        group_map_write(call->reply, call->queue, group_name(groups->pdata[i]));
    return true;
}

static const struct arg queues_args[] = {
    {.name = "pattern", .type = ARG_TEXT, .flags = ARG_OPTIONAL},
    {"SHARD", "n", ARG_INTEGER, .most = HASH_SLOTS},
    {0}};

static bool check_queues(struct call *call)
{
    const struct shard *own = &call->service->settings->shard;
    int shard = (int)args_number(&call->args, 1, own->index);

    if (args_text(&call->args, 0).size > KIB)
        return refuse(call, "ERR pattern has at most 1024 bytes");
    if (shard >= own->count)
        return refuse(call, "ERR SHARD must be below %d, the number of shards", own->count);
    return routing_check_shard(call->service, shard, &call->failure);
}

static bool run_queues(struct call *call)
{
    struct bytes pattern = args_text(&call->args, 0);
    size_t mark = reply_mark(call->reply);
    size_t count = 0;

    for (GTreeNode *node = g_tree_node_first(call->core->queue_names); node;
         node = g_tree_node_next(node)) {
        const struct queue *queue = g_tree_node_value(node);

        if (queue_is_listed(queue) && user_may_name(call->session->user, queue->name) &&
            (!pattern.data || bytes_match(queue->name, pattern))) {
            reply_bytes(call->reply, queue->name);
            count++;
        }
    }
    reply_close_list(call->reply, mark, count);
    return true;
}

static bool has_no_sweep(struct call *call)
{
    const struct core *core = call->core;

    return !core->sweeps.head && !core->released.head && tree_cancels_are_over(call);
}

static bool run_dbsize(struct call *call)
{
    reply_integer(call->reply, core_job_count(call->core));
    return true;
}

const struct command inspect_commands[] = {
    {.name = "JOB",
     .summary = "Show a job",
     .args = job_args,
     .flags = COMMAND_FEW_OPTIONS,
     .categories = CATEGORY_CONSUME | CATEGORY_READ,
     .is_ready = tree_is_settled,
     .run = run_job},
    {.name = "HISTORY",
     .summary = "List a job's last deliveries, the newest first",
     .args = history_args,
     .categories = CATEGORY_READ,
     .run = run_history,
     .forecast = foresee_history},
    {.name = "PEEK",
     .summary = "Show the jobs that come next",
     .args = peek_args,
     .categories = CATEGORY_READ,
     .run = run_peek},
    {.name = "JOBS",
     .summary = "Page through a queue's jobs",
     .args = jobs_args,
     .categories = CATEGORY_READ,
     .run = run_jobs},
    {.name = "CHILDREN",
     .summary = "Page through a job's children",
     .args = children_args,
     .categories = CATEGORY_CONSUME | CATEGORY_READ,
     .is_ready = tree_is_settled,
     .run = run_children},
    {.name = "SCHEDULES",
     .summary = "List a queue's periodic jobs",
     .args = schedules_args,
     .categories = CATEGORY_READ,
     .run = run_schedules},
    {.name = "FAILING",
     .summary = "List the jobs that have failed and will run again",
     .args = list_args,
     .categories = CATEGORY_READ,
     .run = run_failing},
    {.name = "QLEN",
     .summary = "Count a queue's delayed and ready jobs",
     .args = queue_args,
     .flags = COMMAND_FEW_OPTIONS,
     .categories = CATEGORY_READ,
     .run = run_qlen},
    {.name = "QSTAT",
     .summary = "Show a queue's counts and settings",
     .args = queue_args,
     .flags = COMMAND_FEW_OPTIONS,
     .categories = CATEGORY_READ,
     .run = run_qstat},
    {.name = "GROUPS",
     .summary = "Page through a queue's groups",
     .args = groups_args,
     .categories = CATEGORY_READ,
     .run = run_groups},
    {.name = "QUEUES",
     .summary = "List the queues",
     .args = queues_args,
     .categories = CATEGORY_READ,
     .check = check_queues,
     .run = run_queues},
    {.name = "DBSIZE",
     .summary = "Count the jobs in all queues",
     .args = no_args,
     .flags = COMMAND_ON_LEADER,
     .categories = CATEGORY_READ,
     .is_ready = has_no_sweep,
     .run = run_dbsize},
    {0},
};
