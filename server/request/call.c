#include "request/call.h"

#include "core/payload_transfers.h"
#include "core/record.h"
#include "core/timers.h"
#include "request/call_log.h"
#include "request/rights.h"

/* The most that a record holds besides its queue's name and what the request brought. */
enum {
    RECORD_BYTES = 288 + NAME_MAX_BYTES,
    ADDING_RECORD_BYTES = 64
};

enum {
    CATCH_UP_STEPS = 4096 /* that a call may take in a turn, however many queues it names */
};

const struct arg no_args[] = {{0}};

void call_init(struct call *call, struct session *session, const struct command *command,
               struct request rest)
{
    /* Field by field, as most of a call is room for arguments and need not be cleared. */
    call->session = session;
    call->service = session->service;
    call->core = store_core(session->service->store);
    call->reply = &session->reply;
    call->command = command;
    call->request = rest;
    call->queue = NULL;
    call->in_exec = call->approved = call->disk_full = call->unfinished = call->replace = false;
    call->forbidden = call->changed = false;
    call->kin = (struct named_kin){0};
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

bool refuse_as_no_job(struct call *call, struct bytes id)
{
    return refuse(call, "NOJOB there is no job '%s' in that queue", printable(id).text);
}

bool refuse_as_disk_full(struct call *call)
{
    const struct payloads *payloads = call->core->payloads;

    if (payloads && payloads_are_refused(payloads))
        return refuse(call,
                      "FULL payload-memory is used up, and payloads cannot be written to disk: %s; "
                      "take, answer or remove jobs, or mend the disk",
                      g_strerror(payloads->write_error));
    return refuse(
        call, "FULL there is no room on the disk; take, answer or remove jobs, or free some space");
}

bool refuse_as_format_1(struct call *call)
{
    return refuse(
        call, "ERR this needs log format 2, and the store is in format 1; %s",
        call->service->peers
            ? "upgrade every node, then run 'delayq-server upgrade' with a node's settings"
            : "it is upgraded as soon as the disk has room");
}

bool reply_ok(struct call *call)
{
    reply_status(call->reply, "OK");
    return true;
}

static bool needs_format_2(const struct call *call)
{
    for (uint64_t rest = call->args.given; rest; rest &= rest - 1) {
        if (call->command->args[__builtin_ctzll(rest)].flags & ARG_FORMAT_2)
            return true;
    }
    return false;
}

static bool read_args(struct call *call)
{
    const struct command *command = call->command;

    if (!args_parse(&call->args, command->args, call->request.count, call->request.words,
                    &call->failure))
        return refuse_as_error(call);
    if (call->core->format < 2 && needs_format_2(call))
        return refuse_as_format_1(call);
    if (command->args[0].type == ARG_QUEUE)
        call->queue = queue_find(call->core, args_text(&call->args, 0));
    return !command->check || command->check(call);
}

static bool has_id(const struct call *call)
{
    for (size_t i = 0; call->command->args[i].type; i++) {
        if (g_strcmp0(call->command->args[i].token, "ID") == 0)
            return args_has(&call->args, i);
    }
    return false;
}

/* What can be told before the arguments are read. */
static bool may_begin(struct call *call)
{
    const struct command *command = call->command;

    return (rights_allow_command(call->session->user, command, true) ||
            rights_check_command(call->session, command, false, &call->failure)) &&
           (command->args->type != ARG_QUEUE ||
            rights_check_queue(call->session, call->request.words[0], &call->failure));
}

static bool may_go_on(struct call *call)
{
    if (call->command->categories_with_id &&
        !rights_allow_command(call->session->user, call->command, false) &&
        !rights_check_command(call->session, call->command, has_id(call), &call->failure))
        return false;
    for (size_t i = 1; i < call_queue_count(call); i++) {
        if (!rights_check_queue(call->session, call_queue_name(call, i), &call->failure))
            return false;
    }
    return true;
}

bool call_parse(struct call *call)
{
    if (user_is_unrestricted(call->session->user))
        return read_args(call);
    call->forbidden = !may_begin(call);
    if (call->forbidden || !read_args(call))
        return false;
    call->forbidden = !may_go_on(call);
    return !call->forbidden;
}

static bool catch_up(struct call *call, struct queue *queue)
{
    if (!queue || timers_catch_up_queue(queue))
        return true;

    /* If it waits for a read, the end of that brings the next turn. */
    call->service->catching_up |= !queue_is_fetching(queue);
    return false;
}

bool call_catch_up(struct call *call)
{
    size_t enough = call->core->steps + CATCH_UP_STEPS;
    bool current = catch_up(call, call->queue);

    for (size_t i = 1; i < call_queue_count(call); i++) {
        if (call->core->steps >= enough) {
            call->service->catching_up = true;
            return false;
        }
        current &= catch_up(call, queue_find(call->core, call_queue_name(call, i)));
    }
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

    /* Whatever ends a child's delivery may change what its parent stores, and pass on a cancel. */
    if (call->core->families.count > 0 && !(command->flags & COMMAND_GROWS))
        bytes += (size_t)FAMILY_MAX_BYTES * (call->core->cancelled.head ? 2 : 1);

    /* Each receipt makes a record of its own, with the queue's name and the result in it. */
    bytes += call->request.words[0].size;
    for (size_t i = records; i < call->request.count; i++)
        bytes += call->request.words[i].size + 4;
    return records * bytes + (command->more_log_bytes ? command->more_log_bytes(call) : 0);
}

bool call_run(struct call *call)
{
    struct session *session = call->session;
    size_t logged = call->core->records.size;
    bool good = call->command->run(call);

    call->changed |=
        call->command->categories & CATEGORY_MANAGE && call->core->records.size > logged;
    if (call->changed && !session->is_audited)
        call_log_change(call);
    session->is_audited = call->unfinished && (session->is_audited || call->changed);
    return good;
}

void call_finish(struct call *call, bool good)
{
    call->service->counters.commands++;
    if (good)
        return;
    call->service->counters.errors++;
    reply_error(call->reply, "%s", call->failure.text);
}
