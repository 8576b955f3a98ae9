#include "request/rights.h"

#include "request/lookup.h"

enum verdict {
    VERDICT_KNOWN = 1,
    VERDICT_ALLOWED = 2,
    VERDICT_ALLOWED_WITH_ID = 4
};

unsigned rights_categories(const struct command *command, bool with_id)
{
    return command->categories | (with_id ? command->categories_with_id : 0) |
           (command->flags & COMMAND_WRITES ? CATEGORY_WRITE : 0);
}

bool rights_allow_command(struct user *user, const struct command *command, bool with_id)
{
    unsigned verdict = GPOINTER_TO_UINT(g_hash_table_lookup(user->verdicts, command));

    if (!verdict) {
        verdict = VERDICT_KNOWN;
        if (user_allows(user, command->name, rights_categories(command, false)))
            verdict |= VERDICT_ALLOWED;
        if (user_allows(user, command->name, rights_categories(command, true)))
            verdict |= VERDICT_ALLOWED_WITH_ID;
        g_hash_table_insert(user->verdicts, (void *)command, GUINT_TO_POINTER(verdict));
    }
    return verdict & (with_id ? VERDICT_ALLOWED_WITH_ID : VERDICT_ALLOWED);
}

bool rights_allow_metrics(const struct user *user)
{
    return user_allows(user, NULL, CATEGORY_READ);
}

static struct printable name_of(const struct session *session)
{
    return printable(bytes_of(session->user->name));
}

bool rights_check_command(struct session *session, const struct command *command, bool with_id,
                          struct failure *failure)
{
    if (rights_allow_command(session->user, command, with_id))
        return true;

    /* What tells a client of Sentinel from others is that it asks, and not what it is told. */
    session->asked_config |= strcmp(command->name, "CONFIG GET") == 0;
    session_note_refusal(session, "command", command_full_name(command), name_of(session));
    return fail(failure, "NOPERM User %s has no permissions to run the '%s' command%s",
                name_of(session).text, command_full_name(command).text,
                rights_allow_command(session->user, command, true) ? " without ID" : "");
}

bool rights_check_metrics(struct session *session, struct failure *failure)
{
    if (rights_allow_metrics(session->user))
        return true;
    session_note_refusal(session, "command", printable(bytes_of("/metrics")), name_of(session));
    return fail(failure, "NOPERM User %s has no permissions to read the metrics, which need +@read",
                name_of(session).text);
}

bool rights_check_queue(struct session *session, struct bytes queue, struct failure *failure)
{
    if (queue_cache_may_name(&session->service->users.allowed_queues, session->user, queue))
        return true;
    session_note_refusal(session, "key", printable(queue), name_of(session));
    return fail(failure, "NOPERM User %s has no permissions to access the '%s' queue",
                name_of(session).text, printable(queue).text);
}

bool rights_check_reach(struct session *session, const struct queue *queue, struct failure *failure)
{
    return rights_check_queue(session, queue->name, failure) ||
           fail(failure, "NOPERM User %s has no permissions to access the queue of a child",
                name_of(session).text);
}

bool rights_check_wait(struct session *session, struct failure *failure)
{
    const struct waiter *waiter = &session->waiter;

    if (!rights_check_command(session, session->last_command, false, failure))
        return false;
    for (size_t i = 0; i < waiter->take.queue_count; i++) {
        if (!rights_check_queue(session, waiter->take.queues[i]->name, failure))
            return false;
    }
    return !waiter->job || rights_check_queue(session, job_queue(waiter->job)->name, failure);
}
