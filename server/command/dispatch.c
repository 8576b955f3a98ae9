/* Takes a request through the checks that all commands share, and runs it. */
#include "command/command.h"

#include "base/report.h"
#include "command/node.h"
#include "command/routing.h"
#include "command/transaction.h"
#include "core/catch_up.h"

/* The most that a record holds besides its queue's name and what the request brought. */
enum {
    RECORD_BYTES = 160 + NAME_MAX_BYTES,
    ADDING_RECORD_BYTES = 64
};

void call_init(struct call *call, struct session *session, const struct command *command,
               struct request rest)
{
    /* Field by field, as most of a call is room for arguments and need not be cleared. */
    call->session = session;
    call->service = session->service;
    call->core = session->service->store->core;
    call->reply = &session->reply;
    call->command = command;
    call->request = rest;
    call->queue = NULL;
    call->in_exec = call->approved = call->disk_full = call->replace = false;
    call->spec.schedule = NULL;
    call->args.listed = session->service->listed;
}

void call_fini(struct call *call)
{
    schedule_release(call->spec.schedule);
}

bool refuse_as_error(struct call *call)
{
    return fail_within(&call->failure, "ERR ");
}

bool refuse_as_disk_full(struct call *call)
{
    return refuse(
        call, "FULL there is no room on the disk; take, answer or remove jobs, or free some space");
}

bool reply_ok(struct call *call)
{
    reply_status(call->reply, "OK");
    return true;
}

bool call_parse(struct call *call)
{
    const struct command *command = call->command;

    if (!args_parse(&call->args, command->args, call->request.count, call->request.words,
                    &call->failure))
        return refuse_as_error(call);
    if (command->args[0].type == ARG_QUEUE)
        call->queue = queue_find(call->core, args_text(&call->args, 0));
    return !command->check || command->check(call);
}

size_t call_queue_count(const struct call *call)
{
    const struct arg *first = call->command->args;

    return first->type != ARG_QUEUE ? 0 : first->flags & ARG_LISTED ? call->args.listed->len : 1;
}

struct bytes call_queue_name(const struct call *call, size_t index)
{
    return index == 0 ? args_text(&call->args, 0) : args_listed(&call->args, index);
}

bool call_catch_up(struct call *call)
{
    bool current = !call->queue || catch_up_queue(call->queue);

    for (size_t i = 1; i < call_queue_count(call); i++) {
        struct queue *queue = queue_find(call->core, call_queue_name(call, i));

        current &= !queue || catch_up_queue(queue);
    }
    call->service->catching_up |= !current;
    return current;
}

size_t call_log_bytes(const struct call *call)
{
    const struct command *command = call->command;
    size_t bytes = command->flags & COMMAND_GROWS ? ADDING_RECORD_BYTES : RECORD_BYTES;
    size_t records = 1;

    if (!(command->flags & COMMAND_WRITES))
        return 0;
    if (command->args[1].type == ARG_RECEIPT && command->args[1].flags & ARG_REPEATED)
        records = call->args.listed->len;

    /* Each receipt makes a record of its own, with the queue's name and the result in it. */
    bytes += call->request.words[0].size;
    for (size_t i = records; i < call->request.count; i++)
        bytes += call->request.words[i].size + 4;
    return records * bytes;
}

void call_finish(struct call *call, bool good)
{
    call->service->counters.commands++;
    if (good)
        return;
    call->service->counters.errors++;
    reply_error(call->reply, "%s", call->failure.text);
}

static enum admission admit(struct call *call)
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

    enum admission admission =
        store_admit(store, flags & COMMAND_GROWS ? WRITE_GROWTH : WRITE_WORK, call_log_bytes(call));

    /* An id that exists is still answered with null. */
    call->disk_full = admission == ADMIT_FULL;
    return call->disk_full && flags & COMMAND_GROWS ? ADMIT_NOW : admission;
}

static enum execution run(struct call *call)
{
    bool good = call_parse(call);
    enum admission admission = good ? admit(call) : ADMIT_NOW;

    if (admission == ADMIT_LATER)
        return DEFERRED;
    if (good)
        good = admission == ADMIT_NOW ? call->command->run(call) : refuse_as_disk_full(call);
    call_finish(call, good);

    /* A new job goes to its waiter now, not after the rest of this client's pipeline. */
    if (call->queue && call->queue->stirred_node.place)
        catch_up_queue(call->queue);
    return EXECUTED;
}

static bool is_allowed(const struct session *session, const struct command *command,
                       struct failure *failure)
{
    unsigned flags = command->flags;

    if (session_needs_login(session) && !(flags & COMMAND_BEFORE_LOGIN))
        return fail(failure, "NOAUTH Authentication required.");
    if (node_is_loading(session->service) && !(flags & COMMAND_WHILE_LOADING))
        return fail(failure, "LOADING delayq is loading its jobs into memory");
    if (session->transaction.open && flags & COMMAND_NOT_IN_MULTI)
        return fail(failure, "ERR %s is not allowed inside a transaction (MULTI)", command->name);
    if (!session->transaction.open && flags & COMMAND_ONLY_IN_MULTI)
        return fail(failure, "ERR %s is only allowed inside MULTI", command->name);
    return true;
}

/* A web page can make a browser post to any port, with commands in the body. */
static bool is_http(const struct request *request)
{
    return bytes_is_word(request->words[0], "POST") || bytes_is_word(request->words[0], "Host:");
}

enum execution session_execute(struct session *session, const struct request *request)
{
    struct call call;
    struct request rest;
    const struct command *command = command_find(request, &rest, &call.failure);

    session->active_us = service_clock_us(session->service);
    if (!command && is_http(request)) {
        report(REPORT_WARNING, "closed %s, which sent HTTP to the Redis port", session->address);
        session_close(session);
        return EXECUTED;
    }
    if (!command || !is_allowed(session, command, &call.failure) ||
        !routing_check(session, command, rest, &call.failure)) {
        session_refuse(session, call.failure.text);
        return EXECUTED;
    }
    session->last_command = command;
    if (session->transaction.open && !(command->flags & COMMAND_NOT_QUEUED)) {
        transaction_add(session, command, request);
        return EXECUTED;
    }
    call_init(&call, session, command, rest);

    enum execution execution = run(&call);

    call_fini(&call);
    return execution;
}
