#include "request/dispatch.h"

#include "base/report.h"
#include "core/timers.h"
#include "request/call_log.h"
#include "request/lookup.h"
#include "request/transaction.h"

static enum admission admit(struct call *call, size_t *log_bytes)
{
    struct store *store = call->service->store;
    unsigned flags = call->command->flags;

    /* Catching up writes records too, so it can be what waits for room. */
    if (!call_catch_up(call))
        return store_admit(store, WRITE_WORK, 0) == ADMIT_FULL ? ADMIT_FULL : ADMIT_LATER;
    if (call->command->is_ready && !call->command->is_ready(call))
        return ADMIT_LATER;
    if (!(flags & COMMAND_WRITES))
        return ADMIT_NOW;

    *log_bytes = call_log_bytes(call);

    enum admission admission =
        store_admit(store, flags & COMMAND_GROWS ? WRITE_GROWTH : WRITE_WORK, *log_bytes);

    /* An id that exists is still answered with null. */
    call->disk_full = admission == ADMIT_FULL;
    return call->disk_full && flags & COMMAND_GROWS ? ADMIT_NOW : admission;
}

static bool run_timed(struct call *call)
{
    int64_t threshold_us = call->service->settings->slowlog_slower_than_us;

    if (threshold_us < 0)
        return call_run(call);

    int64_t start_us = slowlog_clock_us(threshold_us);
    bool good = call_run(call);
    int64_t took_us = slowlog_clock_us(threshold_us) - start_us;

    if (took_us >= threshold_us)
        call_log_slow(call, took_us);
    return good;
}

static enum execution run(struct call *call)
{
    bool good = call_parse(call);
    size_t log_bytes = 0;
    enum admission admission = good ? admit(call, &log_bytes) : ADMIT_NOW;

    if (admission == ADMIT_LATER)
        return DEFERRED;
    if (good) {
        core_promise_room(call->core, log_bytes);
        good = admission == ADMIT_NOW ? run_timed(call) : refuse_as_disk_full(call);
        core_release_room(call->core, log_bytes);
    }
    call->service->has_unfinished |= call->unfinished;
    if (call->unfinished)
        return DEFERRED;
    call_finish(call, good);

    /* A new job goes to its waiter now, not after the rest of this client's pipeline. */
    if (call->queue && call->queue->servable_node.place)
        timers_catch_up_queue(call->queue);
    return EXECUTED;
}

/* Other faults in its arguments are left for EXEC to name. */
static enum execution queue_in_transaction(struct call *call, const struct request *request)
{
    if (!user_is_unrestricted(call->session->user) && !call_parse(call) && call->forbidden)
        session_refuse(call->session, call->failure.text);
    else
        transaction_add(call->session, call->command, request);
    return EXECUTED;
}

static bool is_allowed(const struct session *session, const struct command *command,
                       struct request rest, struct failure *failure)
{
    unsigned flags = command->flags;
    bool more;

    if (session_needs_login(session) && !(flags & COMMAND_BEFORE_LOGIN))
        return fail(failure, "NOAUTH Authentication required.");
    if (service_is_loading(session->service) && !(flags & COMMAND_WHILE_LOADING))
        return fail(failure, "LOADING delayq is loading its jobs into memory");
    if (session->transaction.open && flags & COMMAND_NOT_IN_MULTI)
        return fail(failure, "ERR %s is not allowed inside a transaction (MULTI)", command->name);
    if (session->transaction.open && flags & COMMAND_NO_OPTIONS_IN_MULTI &&
        rest.count > args_least(command->args, &more))
        return fail(failure, "ERR %s with %s is not allowed inside a transaction (MULTI)",
                    command->name, command->args[args_least(command->args, &more)].token);
    if (!session->transaction.open && flags & COMMAND_ONLY_IN_MULTI)
        return fail(failure, "ERR %s is only allowed inside MULTI", command->name);
    return true;
}

/* A web page can make a browser post to any port, with commands in the body. */
static bool is_http(const struct request *request)
{
    return bytes_is_word(request->words[0], "POST") || bytes_is_word(request->words[0], "Host:");
}

static enum execution dispatch(struct session *session, const struct request *request)
{
    struct call call;
    struct request rest;
    const struct command *command = command_find(session->service->commands, session->last_command,
                                                 request, &rest, &call.failure);

    session->active_us = service_clock_us(session->service);
    if (!command && is_http(request)) {
        report(REPORT_WARNING, "closed %s, which sent HTTP to the Redis port", session->address);
        session_close(session);
        return EXECUTED;
    }
    if (!command || !is_allowed(session, command, rest, &call.failure) ||
        !session->service->commands->route(session, command, rest, &call.failure)) {
        session_refuse(session, call.failure.text);
        return EXECUTED;
    }
    session->last_command = command;
    call_init(&call, session, command, rest);

    enum execution execution = session->transaction.open && !(command->flags & COMMAND_NOT_QUEUED)
                                   ? queue_in_transaction(&call, request)
                                   : run(&call);

    call_fini(&call);
    return execution;
}

enum execution dispatch_request(struct session *session, const struct request *request)
{
    enum execution execution = dispatch(session, request);

    if (execution == EXECUTED)
        session_unpin(session);
    if (execution == EXECUTED && session->progress) {
        session_drop_progress(session);
        session->is_audited = false;
    }
    return execution;
}
