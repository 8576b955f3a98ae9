/* Commands that only look. */

#include "base/codec.h"
#include "cluster/routing.h"
#include "command/job_map.h"
#include "command/long_list.h"
#include "command/queue_map.h"
#include "command/tree_edits.h"
#include "core/family.h"
#include "core/listing.h"
#include "request/exec_forecast.h"
#include "request/rights.h"

enum {
    LIST_MAX_JOBS = 10000,
    PAGE_JOBS = 100,
    GROUP_MAP_BYTES = 2048,
    MAP_MARGIN_BYTES = 1024, /* that a job's map may take beyond what a listing counts for it */
    SLICE_NAMES = 2048
};

static const struct arg queue_args[] = {QUEUE_ARG, GROUP_ARG(.flags = 0), {0}};
static const struct arg job_args[] = {QUEUE_ARG, ID_ARG, {"NOPAYLOAD", .type = ARG_FLAG}, {0}};

static bool write_job_or_null(struct call *call, const struct job *job, struct map_style style)
{
    style.excerpt_bytes = call->session->excerpt_bytes;
    if (!job)
        reply_null_list(call->reply);
    else if (call_reserve_reply(
                 call, MAP_MARGIN_BYTES +
                           listing_job_bytes(job, style.payload ? style.excerpt_bytes : 0)))
        job_map_write(call->reply, job, style);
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

/* Pass it to begin_jobs, which frees it. */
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
                              .sequence = args_has(&call->args, WITHSEQUENCE),
                              .excerpt_bytes = call->session->excerpt_bytes};
}

/* A key is an id and a queue's name, which is empty for the call's own queue. */
static bool begin_jobs(struct call *call, const struct list_kind *kind,
                       const struct listing *listing, uint64_t cursor)
{
    g_autoptr(GPtrArray) jobs = listing->jobs;

    if (!call_reserve_reply(call, listing->bytes + (size_t)jobs->len * MAP_MARGIN_BYTES))
        return true;
    if (call->in_exec ||
        (jobs->len <= LONG_LIST_SLICE_ITEMS && listing->bytes <= LONG_LIST_SLICE_BYTES)) {
        if (kind->is_page)
            page_begin(call->reply, cursor);
        reply_list(call->reply, jobs->len);
        for (size_t i = 0; i < jobs->len; i++)
            job_map_write(call->reply, jobs->pdata[i], style_of(call));
        return true;
    }

    struct long_list *list = long_list_of(call);

    list->cursor = cursor;
    for (size_t i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        struct token token;

        encode_bytes(&list->keys, job_id(job, &token));
        encode_bytes(&list->keys,
                     job_queue(job) == call->queue ? bytes_of("") : job_queue(job)->name);
    }
    return long_list_write_slice(call, kind);
}

static const struct job *next_job(const struct call *call, struct decoder *keys)
{
    struct bytes id = decode_bytes(keys, SIZE_MAX);
    struct bytes queue = decode_bytes(keys, SIZE_MAX);

    return queue_find_kept_job(queue.size > 0 ? queue_find(call->core, queue) : call->queue, id);
}

static bool write_job(const struct call *call, const struct job *job, struct reply *items)
{
    job_map_write(items, job, style_of(call));
    return true;
}

static bool is_in_group(const struct call *call, const struct job *job)
{
    return !args_has(&call->args, GROUP) ||
           bytes_equal(job_group_name(job), args_text(&call->args, GROUP));
}

static bool is_in_state(const struct call *call, const struct job *job)
{
    return job->state == args_number(&call->args, STATE, job->state);
}

static bool write_upcoming(struct call *call, struct decoder *keys, struct reply *items)
{
    const struct job *job = next_job(call, keys);

    return job && state_is_waiting(job->state) && is_in_group(call, job) &&
           write_job(call, job, items);
}

static bool run_peek(struct call *call)
{
    static const struct list_kind kind = {false, write_upcoming};

    if (long_list_has_begun(call))
        return long_list_write_slice(call, &kind);

    struct listing listing = listing_of(call, 1);

    listing.group = args_text(&call->args, GROUP);
    listing_upcoming(&listing);
    if (args_has(&call->args, COUNT))
        return begin_jobs(call, &kind, &listing, 0);

    g_autoptr(GPtrArray) jobs = listing.jobs;

    return write_job_or_null(call, jobs->len > 0 ? jobs->pdata[0] : NULL, style_of(call));
}

static bool write_wanted(struct call *call, struct decoder *keys, struct reply *items)
{
    const struct job *job = next_job(call, keys);

    return job && is_in_state(call, job) && is_in_group(call, job) && write_job(call, job, items);
}

static bool run_jobs(struct call *call)
{
    static const struct list_kind kind = {true, write_wanted};

    if (long_list_has_begun(call))
        return long_list_write_slice(call, &kind);

    struct listing listing = listing_of(call, PAGE_JOBS);

    listing.group = args_text(&call->args, GROUP);
    listing.state = (enum job_state)args_number(&call->args, STATE, ANY_STATE);

    uint64_t cursor = listing_page(&listing, (uint64_t)args_number(&call->args, CURSOR, 0));

    return begin_jobs(call, &kind, &listing, cursor);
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

static bool write_child(struct call *call, struct decoder *keys, struct reply *items)
{
    const struct job *job = next_job(call, keys);

    return job && job_parent(job) == call_job_by_id(call) && is_in_state(call, job) &&
           write_job(call, job, items);
}

static bool run_children(struct call *call)
{
    static const struct list_kind kind = {true, write_child};
    const struct job *parent = call_job_by_id(call);

    if (!parent)
        return refuse_as_no_job(call, args_text(&call->args, 1));
    if (long_list_has_begun(call))
        return long_list_write_slice(call, &kind);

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
    return begin_jobs(call, &kind, &listing, cursor);
}

static bool write_periodic(struct call *call, struct decoder *keys, struct reply *items)
{
    const struct job *job = next_job(call, keys);

    return job && job_schedule(job) && write_job(call, job, items);
}

static bool run_schedules(struct call *call)
{
    static const struct list_kind kind = {false, write_periodic};

    if (long_list_has_begun(call))
        return long_list_write_slice(call, &kind);

    struct listing listing = listing_of(call, PAGE_JOBS);

    listing_schedules(&listing,
                      args_has(&call->args, AFTER) ? args_text(&call->args, AFTER) : bytes_of(""));
    return begin_jobs(call, &kind, &listing, 0);
}

static bool write_failing(struct call *call, struct decoder *keys, struct reply *items)
{
    const struct job *job = next_job(call, keys);

    return job && job->has_extra && job->extra->is_failing && write_job(call, job, items);
}

static bool run_failing(struct call *call)
{
    static const struct list_kind kind = {false, write_failing};

    if (long_list_has_begun(call))
        return long_list_write_slice(call, &kind);

    struct listing listing = listing_of(call, PAGE_JOBS);

    listing_failing(&listing);
    return begin_jobs(call, &kind, &listing, 0);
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

static bool write_group(struct call *call, struct decoder *keys, struct reply *items)
{
    struct bytes name = decode_bytes(keys, SIZE_MAX);
    const struct group *group = call->queue ? group_find(call->queue->groups, name) : NULL;

    if (!group || (name.size > 0 && !group->listed))
        return false;
    group_map_write(items, call->queue, name);
    return true;
}

static bool run_groups(struct call *call)
{
    static const struct list_kind kind = {true, write_group};

    if (long_list_has_begun(call))
        return long_list_write_slice(call, &kind);

    const struct args *args = &call->args;
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    uint64_t cursor = listing_groups(call->queue, (uint64_t)args_number(args, GROUPS_CURSOR, 0),
                                     (size_t)args_number(args, COUNT, PAGE_JOBS), groups);

    if (!call_reserve_reply(call, (size_t)groups->len * GROUP_MAP_BYTES))
        return true;

    struct long_list *list = long_list_of(call);

    list->cursor = cursor;
    for (size_t i = 0; i < groups->len; i++)
        encode_bytes(&list->keys, group_name(groups->pdata[i]));
    return long_list_write_slice(call, &kind);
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

/* The queue at the node, unless no name from there on can fit. */
static const struct queue *candidate(GTreeNode *node, struct bytes pattern, struct bytes start)
{
    const struct queue *queue = node ? g_tree_node_value(node) : NULL;
    bool is_literal = pattern.data && start.size == pattern.size;

    if (!queue || queue->name.size < start.size || (is_literal && queue->name.size > start.size))
        return NULL;
    return memcmp(queue->name.data, start.data, start.size) == 0 ? queue : NULL;
}

/* The list's key is the name to go on from. */
static bool run_queues(struct call *call)
{
    struct bytes pattern = args_text(&call->args, 0);
    struct bytes start = bytes_literal_start(pattern);
    struct long_list *list = long_list_of(call);
    struct bytes from = list->keys.size > 0 ? buffer_bytes(&list->keys) : start;
    GTreeNode *node = g_tree_lower_bound(call->core->queue_names, &from);
    const struct queue *queue;

    for (size_t steps = 0;
         (queue = candidate(node, pattern, start)) && (call->in_exec || steps < SLICE_NAMES);
         node = g_tree_node_next(node)) {
        /* A match can take as long as the product of the two lengths. */
        steps += 1 + queue->name.size * (pattern.size + 1) / 256;
        if (queue_is_listed(queue) && user_may_name(call->session->user, queue->name) &&
            (!pattern.data || bytes_match(queue->name, pattern))) {
            reply_bytes(&list->items, queue->name);
            list->count++;
        }
    }

    /* Its capacity doubles, so a list that must start again for lack of room does so seldom. */
    if (!call_reserve_reply(call, list->items.buffer.capacity)) {
        long_list_drop(call);
    } else if (queue) {
        list->keys.size = 0;
        buffer_append(&list->keys, queue->name.data, queue->name.size);
        call->unfinished = true;
    } else {
        long_list_end(call);
    }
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
