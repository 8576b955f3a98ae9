#include "request/session.h"

#include "request/lookup.h"
#include "request/payload_reply.h"

#include <inttypes.h>

enum {
    LOGIN_MAX_WORDS = 10,
    LOGIN_WORD_MAX_BYTES = 16 * 1024,
    REQUEST_MAX_WORDS = 100000
};

#define REQUEST_MAX_BYTES (64 * MIB)

void session_init_unlisted(struct session *session, struct service *service, const char *address,
                           const char *local_address)
{
    *session = (struct session){.service = service,
                                .descriptor = -1,
                                .address = g_ref_string_new(address),
                                .local_address = g_strdup(local_address),
                                .connected_us = service_clock_us(service),
                                .active_us = service_clock_us(service),
                                .excerpt_bytes = SIZE_MAX};
    session_set_user(session, NULL);
}

void session_init(struct session *session, struct service *service,
                  const struct session_methods *methods, const char *address,
                  const char *local_address)
{
    session_init_unlisted(session, service, address, local_address);
    session->methods = methods;
    session->id = ++service->last_session_id;
    session->link.data = session;
    g_queue_push_tail_link(&service->sessions, &session->link);
    service->counters.connections++;
}

static void stop_waiting(struct session *session)
{
    waiter_leave(&session->waiter);
    session_unpin(session);
    session->awaits_stop = false;
    if (session->service->advancer == session)
        session->service->advancer = NULL;
}

void session_drop_progress(struct session *session)
{
    (session->free_progress ? session->free_progress : g_free)(session->progress);
    session->progress = NULL;
    session->free_progress = NULL;
}

void session_fini(struct session *session)
{
    stop_waiting(session);
    session_drop_progress(session);
    transaction_clear(&session->transaction);
    if (session->link.data)
        g_queue_unlink(&session->service->sessions, &session->link);
    session_set_name(session, NO_BYTES);
    session_unsubscribe(session);
    user_unref(session->user);
    g_ref_string_release(session->address);
    g_free(session->local_address);
    g_free(session->library);
    g_free(session->library_version);
    payload_reply_fini(&session->reply);
}

struct parser_limits session_limits(const struct session *session)
{
    size_t payload_bytes = (size_t)session->service->settings->max_payload_bytes;

    if (session_needs_login(session))
        return (struct parser_limits){LOGIN_MAX_WORDS, LOGIN_WORD_MAX_BYTES, MIB, true};

    /* A JOBLOAD can hold a payload, a result and the payload of a replacement. */
    return (struct parser_limits){REQUEST_MAX_WORDS, payload_bytes,
                                  MAX(REQUEST_MAX_BYTES, 3 * payload_bytes + MIB), false};
}

void session_refuse(struct session *session, const char *error)
{
    if (session->transaction.open && !session->transaction.spoiled)
        session->transaction.spoiled = g_strdup(error);
    session->service->counters.errors++;
    reply_error(&session->reply, "%s", error);
}

void session_close(struct session *session)
{
    stop_waiting(session);
    session->closing = true;
    session_wake(session);
}

void session_note_stop(struct session *session)
{
    if (session->awaits_stop)
        reply_status(&session->reply, "OK");
    session_close(session);
}

void session_set_user(struct session *session, struct user *user)
{
    const struct users *users = &session->service->users;
    struct user *old = session->user;

    session->user = user_ref(user ? user : users->default_user);
    session->logged_in = user || users_are_open(users);
    if (old)
        user_unref(old);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

void session_describe(const struct session *session, struct buffer *text)
{
    const struct transaction *transaction = &session->transaction;

    buffer_printf(text,
                  "id=%" PRId64 " addr=%s laddr=%s fd=%d name=%s age=%" PRId64 " idle=%" PRId64
                  " flags=%s ",
                  session->id, session->address, session->local_address, session->descriptor,
                  or_empty(session->name), session_seconds_since(session, session->connected_us),
                  session_seconds_since(session, session->active_us),
                  session_is_blocked(session) ? "b"
                  : transaction->open         ? "x"
                                              : "N");
    buffer_printf(text,
                  "db=0 sub=0 psub=0 ssub=0 multi=%" PRId64
                  " qbuf=0 qbuf-free=0 argv-mem=0 multi-mem=%zu "
                  "obl=0 oll=0 omem=%zu tot-mem=%zu events=r ",
                  transaction->open ? (int64_t)transaction->commands : -1,
                  transaction->requests.size, session->reply.buffer.size,
                  session->reply.buffer.capacity + transaction->requests.capacity);
    buffer_printf(text, "cmd=%s user=%s redir=-1 resp=%d lib-name=%s lib-ver=%s\n",
                  session->last_command ? command_full_name(session->last_command).text : "NULL",
                  printable(bytes_of(session->user->name)).text, session->reply.resp3 ? 3 : 2,
                  or_empty(session->library), or_empty(session->library_version));
}

void session_note_refusal(struct session *session, const char *reason, struct printable object,
                          struct printable user)
{
    struct service *service = session->service;
    struct buffer client = {0};

    session_describe(session, &client);
    client.data[client.size - 1] = '\0'; /* in the place of its newline */
    refusals_add(&service->refusals,
                 (struct refusal){.reason = reason,
                                  .context = session->transaction.open ? "multi" : "toplevel",
                                  .object = object,
                                  .user = user,
                                  .client = client.data,
                                  .last_ms = floor_ms(store_core(service->store)->now.wall.us)});
}

void session_set_name(struct session *session, struct bytes name)
{
    g_clear_pointer(&session->name, g_ref_string_release);
    if (name.size > 0)
        session->name = g_ref_string_new_len(name.data, (gssize)name.size);
}

size_t session_subscriptions(const struct session *session)
{
    GPtrArray *const *lists = session->subscriptions;

    return (lists[0] ? lists[0]->len : 0) + (lists[1] ? lists[1]->len : 0);
}

void session_unsubscribe(struct session *session)
{
    for (size_t i = 0; i < G_N_ELEMENTS(session->subscriptions); i++)
        g_clear_pointer(&session->subscriptions[i], g_ptr_array_unref);
}

void transaction_clear(struct transaction *transaction)
{
    buffer_fini(&transaction->requests);
    g_free(transaction->spoiled);
    *transaction = (struct transaction){0};
}
