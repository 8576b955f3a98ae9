/* What workers say, BTAKE to EXTEND, and BRESULT for those who wait on them. */
#include "command/job_map.h"
#include "command/long_list.h"
#include "core/payloads.h"
#include "core/take.h"
#include "request/exec_forecast.h"
#include "request/limits.h"
#include "request/payload_reply.h"

enum {
    TAKE_QUEUE,
    TAKE_OR,
    TAKE_COUNT,
    TAKE_LEASE,
    TAKE_NOACK,
    TAKE_FAIR,
    TAKE_TIMEOUT
};

enum {
    TAKE_MAX_QUEUES = 10000,
    TAKE_MAX_JOBS = 10000,
    DELIVERY_MAX_BYTES = 2048, /* but for its payload */

    /* A take may always wait on this many queues that do not exist, or workers could not drain. */
    TAKE_FREE_QUEUES = 16
};

#define RESULTS_MAX_BYTES (64 * MIB)
#define SMALL_LIST_BYTES (SMALL_REPLY_BYTES / 2) /* so that it needs no room */

#define TAKE_ARGS                                                                                  \
    [TAKE_QUEUE] = {.name = "queue", .type = ARG_QUEUE, .flags = ARG_LISTED},                      \
    [TAKE_OR] = {"OR", "queue", ARG_QUEUE, .flags = ARG_REPEATED},                                 \
    [TAKE_COUNT] = {"COUNT", "n", ARG_INTEGER, .least = 1, .most = TAKE_MAX_JOBS},                 \
    [TAKE_LEASE] = {"LEASE", "duration", ARG_DURATION, .flags = ARG_POSITIVE},                     \
    [TAKE_NOACK] = {"NOACK", .type = ARG_FLAG, .excludes = BIT(TAKE_LEASE)},                       \
    [TAKE_FAIR] = {"FAIR", .type = ARG_FLAG}

static const struct arg take_args[] = {TAKE_ARGS, {0}};
static const struct arg btake_args[] = {
    TAKE_ARGS, [TAKE_TIMEOUT] = {"TIMEOUT", "duration", .type = ARG_DURATION}, {0}};

static struct session *session_of(struct waiter *waiter)
{
    return CONTAINER_OF(waiter, struct session, waiter);
}

static void write_delivery(void *context, const struct delivery *delivery)
{
    struct session *session = context;
    struct reply *reply = &session->reply;
    struct service *service = session->service;
    struct token token;

    lateness_hold(&service->lateness, store_core(service->store)->batch,
                  service_clock_us(service) - delivery->late_us);
    reply_list(reply, 6);
    reply_bytes(reply, delivery->queue);
    reply_bytes(reply, delivery->id);

    struct payload *cold = payload_reply(reply, delivery->job, SIZE_MAX);

    if (cold)
        payload_hurry(cold);
    if (cold && !delivery->receipt)
        payload_owe(cold);
    reply_bytes(reply,
                delivery->receipt ? token_for_receipt(delivery->receipt, &token) : bytes_of(""));
    reply_integer(reply, delivery->attempt);
    reply_integer(reply, delivery->due_ms);
}

/* Replies only if there is a job. */
static bool take_and_reply(struct session *session, const struct take *take)
{
    size_t mark = reply_mark(&session->reply);

    /* Room has been reserved only for the first job. */
    bool is_ample = take->count == 1 || session_has_ample_room(session);
    size_t count =
        take_jobs(take, is_ample ? LIST_MAX_BYTES : SMALL_LIST_BYTES, write_delivery, session);

    if (count > 0 && session->wants_list)
        reply_close_list(&session->reply, mark, count);
    return count > 0;
}

/* For the first job that the take would give, from whichever of its queues. */
static bool reserve_delivery(struct session *session, const struct take *take)
{
    size_t bytes = 0;

    for (size_t i = 0; i < take->queue_count && (take->fair || bytes == 0); i++) {
        const struct queue *queue = take->queues[i];

        if (take_is_possible(queue))
            bytes = MAX(bytes, DELIVERY_MAX_BYTES + (size_t)take_next_job(queue)->payload_bytes);
    }
    return session_reserve(session, bytes);
}

static bool has_cold_payloads(const struct core *core)
{
    return core->payloads && core->payloads->cold > 0;
}

static void end_wait(struct waiter *waiter)
{
    waiter_leave(waiter);
    session_unpin(session_of(waiter));
    session_wake(session_of(waiter));
}

static bool serve(struct waiter *waiter)
{
    struct session *session = session_of(waiter);

    if (!session->methods->is_present(session)) {
        session_close(session);
        return true;
    }
    if (!reserve_delivery(session, &waiter->take)) {
        waiter->lacks_room = true;
        return false;
    }
    waiter_retry(waiter);
    if (has_cold_payloads(waiter->core) && !take_has_payloads(&waiter->take, &session->pins))
        return false;
    take_and_reply(session, &waiter->take);
    end_wait(waiter);
    return true;
}

static void write_end(struct reply *reply, const struct job *job)
{
    reply_list(reply, 2);
    reply_text(reply, job ? state_name(job->state) : "cancelled");
    if (job && job->state == JOB_DEAD)
        reply_bytes(reply, job_error(job));
    else
        reply_bytes(reply, job && job->state == JOB_DONE ? job_notes(job).result : NO_BYTES);
}

static void tell(struct waiter *waiter, const struct job *job)
{
    write_end(&session_of(waiter)->reply, job);
    end_wait(waiter);
}

static void time_out(struct waiter *waiter)
{
    reply_null_list(&session_of(waiter)->reply);
    end_wait(waiter);
}

static const struct waiter_methods waiter_methods = {serve, tell, time_out};

static bool check_take(struct call *call)
{
    return call_queue_count(call) <= TAKE_MAX_QUEUES ||
           refuse(call, "ERR OR joins at most %d queues", TAKE_MAX_QUEUES);
}

/* A queue that does not exist is made for its waiter. */
static bool open_queues(struct call *call, struct take *take)
{
    size_t unknown = 0;

    for (size_t i = 0; i < take->queue_count; i++)
        unknown += !take->queues[i];
    if (unknown > TAKE_FREE_QUEUES && !limits_accept_queues(call, unknown))
        return refuse(call, "OOM waiting on %zu queues that do not exist would pass 'maxmemory'",
                      unknown);
    for (size_t i = 0; i < take->queue_count; i++) {
        if (!take->queues[i])
            take->queues[i] = queue_open(call->core, call_queue_name(call, i));
    }
    return true;
}

static bool foresee_take(struct forecast *forecast, struct call *call)
{
    if (args_has(&call->args, TAKE_NOACK))
        forecast_blind_take(forecast, call);
    return true;
}

/* It is good until the next call. */
static struct take take_of(const struct call *call)
{
    const struct args *args = &call->args;
    struct session *session = call->session;
    GPtrArray *queues = call->service->queues;

    if (queues->len < call_queue_count(call))
        g_ptr_array_set_size(queues, (int)call_queue_count(call));

    struct take take = {.queues = (struct queue **)queues->pdata,
                        .queue_count = call_queue_count(call),
                        .count = (size_t)args_number(args, TAKE_COUNT, 1),
                        .fair = args_has(args, TAKE_FAIR),
                        .lease = {args_number(args, TAKE_LEASE, UNSET), args_has(args, TAKE_NOACK),
                                  session->name ? session->name : session->address}};

    take.queues[0] = call->queue;
    for (size_t i = 1; i < take.queue_count; i++)
        take.queues[i] = queue_find(call->core, call_queue_name(call, i));
    return take;
}

static bool take_is_ready(struct call *call)
{
    if (!has_cold_payloads(call->core))
        return true;

    struct take take = take_of(call);

    /* Nothing is read for a take that has no room, and is to wait for that. */
    return (!call->in_exec && !reserve_delivery(call->session, &take)) ||
           take_has_payloads(&take, &call->session->pins);
}

static bool run_take(struct call *call)
{
    const struct args *args = &call->args;
    struct session *session = call->session;
    struct take take = take_of(call);
    bool may_block = !call->in_exec && call->command->flags & COMMAND_BLOCKS;
    bool has_room = call->in_exec || reserve_delivery(session, &take);

    call->unfinished = !has_room && !may_block;
    if (call->unfinished)
        return true;
    session->wants_list = args_has(args, TAKE_COUNT);
    if (has_room && take_and_reply(session, &take))
        return true;
    if (!may_block) {
        reply_null_list(call->reply);
        return true;
    }
    if (!open_queues(call, &take))
        return false;
    waiter_await_take(&session->waiter, &waiter_methods, &take, args_number(args, TAKE_TIMEOUT, 0));
    session->waiter.lacks_room = !has_room;
    return true;
}

/* The arguments of ACK, NACK and EXTEND. */
enum {
    QUEUE,
    RECEIPT,
    ACK_RESULT = RECEIPT + 1,
    EXTEND_DURATION = RECEIPT + 1,
    EXTEND_PROGRESS,
    NACK_DELAY = RECEIPT + 1,
    NACK_ERROR,
    NACK_DEAD,
    NACK_SNOOZE,
    NACK_PAUSEGROUP,
    NACK_RELEASE
};

static const struct arg ack_args[] = {
    QUEUE_ARG,
    {.name = "receipt", .type = ARG_RECEIPT, .flags = ARG_REPEATED},
    [ACK_RESULT] = {"RESULT", "value", .type = ARG_TEXT},
    {0},
};

/* Each run gets a copy of the result, so a small request could otherwise fill memory and disk. */
static bool check_ack(struct call *call)
{
    size_t receipts = call->args.listed->len;

    return receipts == 1 ||
           receipts * args_text(&call->args, ACK_RESULT).size <= RESULTS_MAX_BYTES ||
           refuse(call, "ERR RESULT is stored for each receipt, and may come to 64 MiB in all; "
                        "give fewer receipts");
}

/* Parsing leaves the number of the last receipt, which is usually the only one. */
static struct job *acked_job(const struct call *call, size_t index)
{
    if (index + 1 == call->args.listed->len)
        return call_job_by_receipt(call);
    return job_by_receipt(call->queue,
                          token_read_receipt(bytes_trim(args_listed(&call->args, index))));
}

static bool foresee_ack(struct forecast *forecast, struct call *call)
{
    for (size_t i = 0; i < call->args.listed->len; i++)
        forecast_answer(forecast, call, acked_job(call, i), NULL);
    return true;
}

static bool run_ack_command(struct call *call)
{
    struct bytes result = args_text(&call->args, ACK_RESULT);
    int64_t finished = 0;

    for (size_t i = 0; i < call->args.listed->len; i++) {
        struct job *job = acked_job(call, i);

        if (job)
            run_ack(job, result);
        finished += job != NULL;
    }
    reply_integer(call->reply, finished);
    return true;
}

static const struct arg nack_args[] = {
    QUEUE_ARG,
    RECEIPT_ARG,
    [NACK_DELAY] = {"DELAY", "duration", ARG_DURATION, .flags = ARG_SIGNED},
    [NACK_ERROR] = {"ERROR", "text", .type = ARG_TEXT},
    [NACK_DEAD] = {"DEAD", .type = ARG_FLAG, .excludes = BIT(NACK_DELAY)},
    [NACK_SNOOZE] = {"SNOOZE", .type = ARG_FLAG, .excludes = BIT(NACK_DEAD)},
    [NACK_PAUSEGROUP] = {"PAUSEGROUP", NULL, ARG_FLAG, ARG_FORMAT_2, .needs = BIT(NACK_DELAY)},
    [NACK_RELEASE] = {"RELEASE", .type = ARG_FLAG, .excludes = BITS(NACK_DELAY, NACK_RELEASE)},
    {0},
};

static struct nack nack_of(const struct call *call)
{
    const struct args *args = &call->args;

    return (struct nack){.delay_us = args_number(args, NACK_DELAY, UNSET),
                         .error = limits_cut_error(call, args_text(args, NACK_ERROR)),
                         .dead = args_has(args, NACK_DEAD),
                         .snooze = args_has(args, NACK_SNOOZE) || args_has(args, NACK_RELEASE),
                         .pauses_group = args_has(args, NACK_PAUSEGROUP),
                         .release = args_has(args, NACK_RELEASE)};
}

static size_t nack_log_bytes(const struct call *call)
{
    return args_has(&call->args, NACK_PAUSEGROUP) ? SETTINGS_MAX_BYTES : 0;
}

static bool foresee_nack(struct forecast *forecast, struct call *call)
{
    struct nack nack = nack_of(call);

    forecast_answer(forecast, call, call_job_by_receipt(call), &nack);
    return true;
}

static bool run_nack_command(struct call *call)
{
    struct job *job = call_job_by_receipt(call);
    struct nack nack = nack_of(call);

    reply_integer(call->reply, job && run_nack(job, &nack));
    return true;
}

static const struct arg extend_args[] = {
    QUEUE_ARG,
    RECEIPT_ARG,
    [EXTEND_DURATION] = {.name = "duration",
                         .type = ARG_DURATION,
                         .flags = ARG_OPTIONAL | ARG_POSITIVE},
    [EXTEND_PROGRESS] = {"PROGRESS", "value", ARG_TEXT, .flags = ARG_FORMAT_2},
    {0},
};

static bool check_extend(struct call *call)
{
    size_t size = args_text(&call->args, EXTEND_PROGRESS).size;

    return size <= PROGRESS_MAX_BYTES ||
           refuse(call, "ERR PROGRESS has at most %d bytes, not %zu", PROGRESS_MAX_BYTES, size);
}

static bool foresee_extend(struct forecast *forecast, struct call *call)
{
    forecast_extend(forecast, call, call_job_by_receipt(call));
    return true;
}

static bool run_extend_command(struct call *call)
{
    struct job *job = call_job_by_receipt(call);
    struct bytes progress = args_text(&call->args, EXTEND_PROGRESS);

    reply_integer(call->reply,
                  job &&
                      run_extend(job, args_number(&call->args, EXTEND_DURATION, UNSET), progress));
    return true;
}

enum {
    BRESULT_TIMEOUT = 2
};

static const struct arg bresult_args[] = {
    QUEUE_ARG, ID_ARG, [BRESULT_TIMEOUT] = {"TIMEOUT", "duration", .type = ARG_DURATION}, {0}};

static bool run_bresult(struct call *call)
{
    struct job *job = call_job_by_id(call);

    if (!job)
        return refuse_as_no_job(call, args_text(&call->args, 1));
    if (job_option(job_replacement(job) ? job_replacement(job) : job, OPTION_KEEP) == 0)
        return refuse(call, "ERR BRESULT needs KEEP, the job's or the queue's, or a quick worker "
                            "would beat the question");
    if (job->state == JOB_DONE && !call_reserve_reply(call, job_notes(job).result.size))
        return true;
    if (state_has_ended(job->state))
        write_end(call->reply, job);
    else if (call->in_exec)
        reply_null_list(call->reply);
    else
        waiter_await_end(&call->session->waiter, &waiter_methods, state_heaps_add_more(job),
                         args_number(&call->args, BRESULT_TIMEOUT, 0));
    return true;
}

const struct command consume_commands[] = {
    {.name = "BTAKE",
     .summary = "Wait until a job is due, and take it",
     .args = btake_args,
     .flags = COMMAND_WRITES | COMMAND_DELIVERS | COMMAND_BLOCKS,
     .categories = CATEGORY_CONSUME,
     .check = check_take,
     .is_ready = take_is_ready,
     .run = run_take,
     .forecast = foresee_take},
    {.name = "ACK",
     .summary = "Report that runs have succeeded",
     .args = ack_args,
     .flags = COMMAND_WRITES,
     .categories = CATEGORY_CONSUME,
     .check = check_ack,
     .run = run_ack_command,
     .forecast = foresee_ack},
    {.name = "TAKE",
     .summary = "Take a job that is due, without waiting",
     .args = take_args,
     .flags = COMMAND_WRITES | COMMAND_DELIVERS,
     .categories = CATEGORY_CONSUME,
     .check = check_take,
     .is_ready = take_is_ready,
     .run = run_take,
     .forecast = foresee_take},
    {.name = "NACK",
     .summary = "Report that an attempt has failed, or hand the job back",
     .args = nack_args,
     .flags = COMMAND_WRITES,
     .categories = CATEGORY_CONSUME,
     .run = run_nack_command,
     .more_log_bytes = nack_log_bytes,
     .forecast = foresee_nack},
    {.name = "EXTEND",
     .summary = "Keep a lease for longer",
     .args = extend_args,
     .flags = COMMAND_WRITES | COMMAND_FEW_OPTIONS,
     .categories = CATEGORY_CONSUME,
     .check = check_extend,
     .run = run_extend_command,
     .forecast = foresee_extend},
    {.name = "BRESULT",
     .summary = "Wait for a job to end, and get its result",
     .args = bresult_args,
     .flags = COMMAND_BLOCKS,
     .categories = CATEGORY_PRODUCE | CATEGORY_READ,
     .run = run_bresult},
    {0},
};
