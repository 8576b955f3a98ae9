#include "request/transaction.h"

#include "core/timers.h"
#include "request/exec_forecast.h"
#include "request/lookup.h"

#define TRANSACTION_MAX_BYTES (64 * MIB)

/* Small commands can log a lot and show a lot, and all of it is in memory until the commit. */
#define LOGGED_MAX_BYTES (512 * MIB)
#define REPLIES_MAX_BYTES (256 * MIB)

enum {
    TRANSACTION_MAX_COMMANDS = 100000,
    TRANSACTION_MAX_STEPS = 4096
};

/* Goes through the saved commands, as calls that have still to be parsed. */
struct walk {
    struct session *session;
    struct decoder requests;
    GArray *words;
    struct call call;
    size_t number; /* from 1 */
};

static void walk_fini(struct walk *walk)
{
    if (walk->number > 0)
        call_fini(&walk->call);
    g_array_unref(walk->words);
}

#define WALK(name, call, transaction)                                                              \
    __attribute__((cleanup(walk_fini))) struct walk name = {                                       \
        .session = (call)->session,                                                                \
        .requests = {buffer_bytes(&(transaction)->requests), false},                               \
        .words = g_array_new(false, false, sizeof(struct bytes))}

static struct call *walk_next(struct walk *walk)
{
    if (walk->requests.rest.size == 0)
        return NULL;
    if (walk->number++ > 0)
        call_fini(&walk->call);
    g_array_set_size(walk->words, (unsigned)decode_unsigned(&walk->requests, UINT32_MAX));

    struct bytes *words = (struct bytes *)(void *)walk->words->data;
    struct request rest;

    for (size_t i = 0; i < walk->words->len; i++)
        words[i] = decode_bytes(&walk->requests, SIZE_MAX);

    const struct command *command =
        command_find(walk->session->service->commands, NULL,
                     &(struct request){walk->words->len, words}, &rest, &walk->call.failure);

    call_init(&walk->call, walk->session, command, rest);
    walk->call.in_exec = true;
    return &walk->call;
}

void transaction_add(struct session *session, const struct command *command,
                     const struct request *request)
{
    struct transaction *transaction = &session->transaction;
    size_t bytes = transaction->requests.size;

    for (size_t i = 0; i < request->count; i++)
        bytes += request->words[i].size + 1;
    if (transaction->commands == TRANSACTION_MAX_COMMANDS || bytes > TRANSACTION_MAX_BYTES) {
        session_refuse(session, "ERR a transaction (MULTI) has at most 100000 commands and 64 MiB");
        return;
    }
    transaction->guarded |= (command->flags & COMMAND_ONLY_IN_MULTI) != 0;
    if (!transaction->spoiled) {
        transaction->commands++;
        encode_unsigned(&transaction->requests, request->count);
        for (size_t i = 0; i < request->count; i++)
            encode_bytes(&transaction->requests, request->words[i]);
    }
    reply_status(&session->reply, "QUEUED");
}

static bool run_multi(struct call *call)
{
    if (call->session->transaction.open)
        return refuse(call, "ERR MULTI calls can not be nested");
    call->session->transaction.open = true;
    return reply_ok(call);
}

static bool run_discard(struct call *call)
{
    if (!call->session->transaction.open)
        return refuse(call, "ERR DISCARD without MULTI");
    transaction_clear(&call->session->transaction);
    return reply_ok(call);
}

/* Guards and changes whose replies are short always run, so that they happen together. */
static bool has_short_reply(const struct command *command)
{
    return command->flags & (COMMAND_WRITES | COMMAND_ONLY_IN_MULTI) &&
           !(command->flags & COMMAND_DELIVERS);
}

/* Waits for every queue and for room in the log, as the dispatcher does for one command. */
static bool exec_is_ready(struct call *exec)
{
    struct store *store = exec->service->store;
    size_t bytes[] = {[WRITE_WORK] = 0, [WRITE_GROWTH] = 0};
    bool current = true;
    bool is_short = true;
    WALK(walk, exec, &exec->session->transaction);

    if (exec->session->transaction.spoiled)
        return true;
    for (struct call *call; (call = walk_next(&walk));) {
        bool good = call_parse(call);

        /* The user's rights have changed since the command was queued. */
        if (call->forbidden) {
            exec->session->transaction.spoiled = g_strdup(call->failure.text);
            exec->forbidden = true;
            return true;
        }
        if (!good)
            continue;
        is_short &= has_short_reply(call->command);
        current &=
            call_catch_up(call) && (!call->command->is_ready || call->command->is_ready(call));
        bytes[call->command->flags & COMMAND_GROWS ? WRITE_GROWTH : WRITE_WORK] +=
            call_log_bytes(call);
    }
    exec->session->transaction.log_bytes = bytes[WRITE_GROWTH] + bytes[WRITE_WORK];
    if (exec->session->transaction.log_bytes > LOGGED_MAX_BYTES)
        return true;
    if (!is_short && !session_reserve(exec->session, SIZE_MAX))
        return false;

    enum admission all = bytes[WRITE_GROWTH] ? store_admit(store, WRITE_GROWTH,
                                                           bytes[WRITE_GROWTH] + bytes[WRITE_WORK])
                                             : ADMIT_FULL;
    enum admission work = all == ADMIT_FULL && (bytes[WRITE_WORK] || !current)
                              ? store_admit(store, WRITE_WORK, bytes[WRITE_WORK])
                              : ADMIT_NOW;

    exec->disk_full = all == ADMIT_FULL;
    exec->approved = work == ADMIT_NOW;
    return work == ADMIT_FULL || (current && all != ADMIT_LATER && work != ADMIT_LATER);
}

static bool guards_hold(struct call *exec, const struct transaction *transaction)
{
    WALK(walk, exec, transaction);

    for (struct call *call; (call = walk_next(&walk));) {
        if (call->command->flags & COMMAND_ONLY_IN_MULTI && call_parse(call) &&
            !call_job_by_receipt(call))
            return false;
    }
    return true;
}

static bool all_would_run(struct call *exec, const struct transaction *transaction)
{
    struct forecast forecast;
    struct call *call;
    WALK(walk, exec, transaction);

    forecast_init(&forecast, exec->core);
    while ((call = walk_next(&walk))) {
        call->disk_full = exec->disk_full;
        if (!call_parse(call) ||
            (call->command->forecast && !call->command->forecast(&forecast, call)))
            break;
    }
    forecast_fini(&forecast);
    return !call || refuse(exec, "EXECABORT Transaction discarded because of command %zu, %s: %s",
                           walk.number, call->command->name, call->failure.text);
}

static struct queue *queue_at(const struct call *call, size_t index)
{
    return index == 0 ? call->queue : queue_find(call->core, call_queue_name(call, index));
}

/* An earlier command may have made something due. Waiters get their turn after the last. */
static bool run_one(struct call *call, size_t *steps_left)
{
    struct core *core = call->core;

    timers_release_children(core);
    for (size_t i = 0; i < call_queue_count(call); i++) {
        struct queue *queue = queue_at(call, i);

        if (queue && !queue_is_current(queue))
            timers_catch_up_in_transaction(queue, steps_left);
    }

    bool good = call_run(call);

    core_release_room(core, call_log_bytes(call));
    for (size_t i = 0; *steps_left == 0 && i < call_queue_count(call); i++) {
        struct queue *queue = queue_at(call, i);

        if (queue)
            queue_expect(queue, instant_of(core->now.elapsed));
    }
    return good;
}

static bool has_room_to_reply(struct call *call, size_t replied_bytes)
{
    return replied_bytes <= REPLIES_MAX_BYTES || has_short_reply(call->command) ||
           refuse(call, "ERR the replies of this transaction (MULTI) are over 256 MiB already");
}

static void run_all(struct call *exec, const struct transaction *transaction)
{
    size_t mark = reply_mark(exec->reply);
    size_t steps_left = TRANSACTION_MAX_STEPS;
    WALK(walk, exec, transaction);

    reply_list(exec->reply, transaction->commands);
    core_promise_room(exec->core, transaction->log_bytes);
    for (struct call *call; (call = walk_next(&walk));) {
        bool good = call_parse(call) && has_room_to_reply(call, reply_mark(exec->reply) - mark);

        call->approved = transaction->guarded;
        call->disk_full = exec->disk_full;
        call_finish(call, good && run_one(call, &steps_left));
    }
    core_release_room(exec->core, SIZE_MAX);
}

static bool execute(struct call *exec, const struct transaction *transaction)
{
    if (transaction->spoiled && (transaction->guarded || exec->forbidden))
        return refuse(exec, "EXECABORT Transaction discarded because of previous errors: %s",
                      transaction->spoiled);
    if (transaction->spoiled)
        return refuse(exec, "EXECABORT Transaction discarded because of previous errors.");
    if (transaction->log_bytes > LOGGED_MAX_BYTES)
        return refuse(exec, "EXECABORT Transaction discarded because its receipts and results "
                            "could take over 512 MiB to log");
    if (!exec->approved) {
        refuse_as_disk_full(exec);
        return fail_within(&exec->failure, "EXECABORT Transaction discarded because of: ");
    }
    if (transaction->guarded && !guards_hold(exec, transaction)) {
        reply_null_list(exec->reply);
        return true;
    }
    if (transaction->guarded && !all_would_run(exec, transaction))
        return false;
    run_all(exec, transaction);
    return true;
}

static bool run_exec(struct call *call)
{
    struct transaction transaction = call->session->transaction;

    if (!transaction.open)
        return refuse(call, "ERR EXEC without MULTI");
    call->session->transaction = (struct transaction){0};

    bool good = execute(call, &transaction);

    transaction_clear(&transaction);
    return good;
}

static const struct arg guard_args[] = {QUEUE_ARG, RECEIPT_ARG, {0}};

const struct command transaction_commands[] = {
    {.name = "MULTI",
     .summary = "Start a transaction",
     .args = no_args,
     .flags = COMMAND_NOT_QUEUED | COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_multi},
    {.name = "EXEC",
     .summary = "Run the transaction as one commit",
     .args = no_args,
     .flags = COMMAND_NOT_QUEUED | COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .is_ready = exec_is_ready,
     .run = run_exec},
    {.name = "DISCARD",
     .summary = "Give up the transaction",
     .args = no_args,
     .flags = COMMAND_NOT_QUEUED | COMMAND_WHILE_LOADING,
     .categories = CATEGORY_OPEN,
     .run = run_discard},
    {.name = "GUARD",
     .summary = "Run the transaction only if a receipt still counts",
     .args = guard_args,
     .flags = COMMAND_ONLY_IN_MULTI,
     .categories = CATEGORY_CONSUME,
     .run = reply_ok},
    {0},
};
