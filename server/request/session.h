/* A session: one client's state. */
#pragma once

#include "core/waiter.h"
#include "request/service.h"
#include "resp/parser.h"
#include "resp/reply.h"

/* A reply up to this size needs no room, and a client with no more than this unread is served. */
#define SMALL_REPLY_BYTES (64 * KIB)

/* What a session needs from whatever carries it. */
struct session_methods {
    /* Asked before a waiter is given a job. */
    bool (*is_present)(struct session *session);

    /* It has a new reply, is no longer blocked, or is to close. Must not call back. */
    void (*wake)(struct session *session);

    /* For session_reserve and session_has_ample_room. Both are NULL if there is always room. */
    bool (*reserve)(struct session *session, size_t bytes);
    bool (*has_ample_room)(struct session *session);
};

/* Commands saved by MULTI, as the requests that they came in. */
struct transaction {
    bool open;
    bool guarded;
    size_t log_bytes; /* the most that its commands can log, once EXEC has looked */
    bool has_slot;    /* with several shards, all its queues must be in one */
    int slot;
    size_t commands;
    struct buffer requests;
    char *spoiled; /* why one of them was refused, or NULL */
};

struct session {
    const struct session_methods *methods;
    struct service *service;
    GList link;
    struct reply reply;
    struct waiter waiter;
    struct transaction transaction;
    GPtrArray *pins;              /* the payloads that its take waits for, or NULL */
    void *progress;               /* of a request that is unfinished; or NULL */
    GDestroyNotify free_progress; /* NULL if that is one allocation */
    bool is_audited;              /* that request is in the log already */
    struct user *user;            /* `default` until it logs in */

    int64_t id;
    int descriptor;
    char *address; /* a GRefString, as is the name */
    char *local_address;
    char *name; /* these three may be NULL */
    char *library;
    char *library_version;
    int64_t connected_us; /* both by service_clock_us */
    int64_t active_us;
    GPtrArray *subscriptions[2]; /* channels and patterns, as GBytes; either may be NULL */
    const struct command *last_command;
    size_t excerpt_bytes; /* the most that a job's map shows of a payload or result */

    bool asked_masters; /* these two are for sentinel_mode */
    bool asked_config;

    bool logged_in;
    bool wants_list;  /* the BTAKE that it is blocked in had COUNT */
    bool awaits_stop; /* blocked in SHUTDOWN DRAIN */
    bool closing;     /* no more requests are read; replies so far are still sent */
};

void session_init(struct session *session, struct service *service,
                  const struct session_methods *methods, const char *address,
                  const char *local_address);

/* For one that is no client, and is given no command that blocks or closes. */
void session_init_unlisted(struct session *session, struct service *service, const char *address,
                           const char *local_address);
void session_fini(struct session *session);

struct parser_limits session_limits(const struct session *session);

/* Answers a request with an error, which also spoils an open transaction. */
void session_refuse(struct session *session, const char *error);

/* Lets go of the payloads that a take has waited for. */
static inline void session_unpin(struct session *session)
{
    g_clear_pointer(&session->pins, g_ptr_array_unref);
}

void session_drop_progress(struct session *session);

/* Ends any wait, without a reply, and has the session closed. */
void session_close(struct session *session);

/* Answers those that wait for the server to stop. */
void session_note_stop(struct session *session);

/* NULL logs it out, so that it is as a new connection. */
void session_set_user(struct session *session, struct user *user);

/* Appends its line of CLIENT LIST. */
void session_describe(const struct session *session, struct buffer *text);

/* For ACL LOG. */
void session_note_refusal(struct session *session, const char *reason, struct printable object,
                          struct printable user);

void session_set_name(struct session *session, struct bytes name);
size_t session_subscriptions(const struct session *session);
void session_unsubscribe(struct session *session);
void transaction_clear(struct transaction *transaction);

static inline void session_wake(struct session *session)
{
    session->methods->wake(session);
}

/*
 * Whether a reply of up to this size may be made, or SIZE_MAX for one of any size that is made at
 * once. If not, the request must be deferred or the waiter go on waiting, until there is room.
 */
static inline bool session_reserve(struct session *session, size_t bytes)
{
    return !session->methods || !session->methods->reserve ||
           session->methods->reserve(session, bytes);
}

/* Whether a reply may be larger than what has been reserved for it. */
static inline bool session_has_ample_room(struct session *session)
{
    return !session->methods || !session->methods->has_ample_room ||
           session->methods->has_ample_room(session);
}

static inline bool session_is_blocked(const struct session *session)
{
    return session->waiter.core || session->awaits_stop || session->service->advancer == session;
}

static inline bool session_needs_login(const struct session *session)
{
    return !session->logged_in && !users_are_open(&session->service->users);
}

static inline int64_t session_seconds_since(const struct session *session, int64_t time_us)
{
    return (service_clock_us(session->service) - time_us) / SECONDS(1);
}
