/*
 * libdelayq: schedule and run jobs on a delayq server. Link with `pkg-config --libs delayq`.
 *
 * - Times are Unix milliseconds, and durations are milliseconds.
 * - Start every options struct from its DELAYQ_*_INIT and then set fields. A field left at zero is
 *   not sent, and a NULL struct is all defaults. Later releases add fields at the end, and
 *   an older library refuses options that set one.
 * - An output pointer may be NULL. It is set to NULL, or zero, unless the call gives DELAYQ_OK.
 * - A client, with its batches and futures, is for one thread at a time.
 * - The library never prints, exits or aborts, and never raises SIGPIPE.
 */
#ifndef DELAYQ_H
#define DELAYQ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define DELAYQ_VERSION "1.1.0"
#define DELAYQ_DEFAULT_URL "redis://127.0.0.1:7479"

/* For fields where a plain 0 means "not given". */
#define DELAYQ_UNLIMITED (-1) /* attempts */
#define DELAYQ_ZERO (-2)      /* a duration of zero, or no history */
#define DELAYQ_DEFAULT (-3)   /* resets a queue's setting */

/* For a wait. */
#define DELAYQ_FOREVER INT64_MAX

/* Errors are below zero. Later releases may add some. */
typedef enum delayq_status {
    DELAYQ_OK = 0,
    DELAYQ_NONE = 1,          /* no job, a timeout, an id that is taken, a receipt that is void */
    DELAYQ_E_INVALID = -1,    /* a bad argument, or a request that the server finds bad */
    DELAYQ_E_CONNECTION = -2, /* the server cannot be reached; the request is safe to make again */
    DELAYQ_E_UNKNOWN = -3, /* the reply was lost; the request may or may not have had its effect */
    DELAYQ_E_AUTH = -4,    /* the login has failed, or the user lacks a right (NOPERM) */
    DELAYQ_E_FULL = -5,    /* a queue's or a group's MAXLEN, max-queues, the disk or maxmemory */
    DELAYQ_E_DEAD = -6,    /* the job is dead */
    DELAYQ_E_NOJOB = -7,
    DELAYQ_E_EXPIRED = -8,
    DELAYQ_E_CANCELLED = -9,
    DELAYQ_E_PROTOCOL = -10, /* the reply makes no sense */
    DELAYQ_E_MEMORY = -11    /* this process is out of memory or threads */
} delayq_status;

/* The version of the library that is loaded. */
const char *delayq_version(void);

/* Any bytes. `data` is NULL for a value that is absent. What the library gives ends in a zero. */
typedef struct delayq_bytes {
    const char *data;
    size_t size;
} delayq_bytes;

static inline delayq_bytes delayq_buf(const void *data, size_t size)
{
    delayq_bytes bytes = {(const char *)data, size};

    return bytes;
}

/* A C string, or absent for NULL. */
static inline delayq_bytes delayq_str(const char *text)
{
    return delayq_buf(text, text ? strlen(text) : 0);
}

/* ------------------------------------------ Clients ------------------------------------------ */

typedef struct delayq_client delayq_client;

typedef struct delayq_client_options {
    size_t size;
    int64_t connect_timeout_ms; /* 5 s, or 2 s with several addresses */
    int64_t reply_timeout_ms;   /* 30 s, or up to 5 s with several; beyond what a call is to wait */
    int64_t retry_ms;           /* how long a call tries to reconnect: 10 s, or DELAYQ_ZERO */
    const char *name;           /* shown as the worker of the jobs that it takes; no spaces */
    const char *tls_ca_file;    /* for rediss://. By default, the system's authorities */
    const char *tls_cert_file;
    const char *tls_key_file;

    /*
     * Its first line is the password. It is read for each new connection, so the password can be
     * changed under a running program. The URL then has only the user: redis://user@host.
     */
    const char *password_file;
} delayq_client_options;

#define DELAYQ_CLIENT_OPTIONS_INIT                                                                 \
    {                                                                                              \
        sizeof(delayq_client_options), 0, 0, 0, NULL, NULL, NULL, NULL, NULL                       \
    }

/*
 * Connects to redis://[[user]:password@]host[:port], rediss://... or
 * unix://[[user]:password@]/path. A NULL url is $DELAYQ_URL, or else DELAYQ_DEFAULT_URL.
 *
 * For a cluster, add its other nodes after commas: redis://:password@a:7479,b:7479. The client
 * follows redirects to each queue's leader, and tries the next node when one fails.
 *
 * Whatever the status, `*client` must be closed; delayq_error says what went wrong. After
 * DELAYQ_E_CONNECTION it can still be used, and connects when it next can.
 *
 * A client reconnects by itself, with backoff. It sends a request again after a lost reply only if
 * that is safe: looking, taking with a lease, answering, changing a queue's settings, and enqueuing
 * with an id, no `replace`, and a `keep_ms` that outlasts the trying (over 50 s, with the default
 * timeouts). For any other, a lost reply is DELAYQ_E_UNKNOWN.
 */
delayq_status delayq_connect(const char *url, const delayq_client_options *options,
                             delayq_client **client);
void delayq_close(delayq_client *client);

/* The cause of the client's latest error. `client` may be NULL. */
const char *delayq_error(const delayq_client *client);

/* ------------------------------------------ Replies ------------------------------------------ */

/* A text, a number, a list, or a map such as a job's. Each call here takes NULL for null. */
typedef struct delayq_reply delayq_reply;

void delayq_reply_free(delayq_reply *reply);

/* Absent unless it is a text. */
delayq_bytes delayq_reply_text(const delayq_reply *reply);
bool delayq_reply_is_number(const delayq_reply *reply);
int64_t delayq_reply_number(const delayq_reply *reply);

/* A list's items, or a map's names and values by turns. They are the reply's, and not to be freed.
 */
size_t delayq_reply_count(const delayq_reply *reply);
const delayq_reply *delayq_reply_item(const delayq_reply *reply, size_t index);
const delayq_reply *delayq_reply_field(const delayq_reply *map, const char *name);

/* Any command that does not block. It is never sent twice. A null reply is DELAYQ_NONE. */
delayq_status delayq_command(delayq_client *client, size_t count, const delayq_bytes *words,
                             delayq_reply **reply);

/* ----------------------------------------- Producing ----------------------------------------- */

typedef enum delayq_from {
    DELAYQ_FROM_DUE,
    DELAYQ_FROM_TAKE,
    DELAYQ_FROM_ACK
} delayq_from;

/* The options of ENQUEUE. */
typedef struct delayq_job_options {
    size_t size;
    delayq_bytes id;
    int64_t delay_ms;
    int64_t at_ms;
    int64_t priority;
    int64_t lease_ms;
    int64_t attempts;   /* or DELAYQ_UNLIMITED */
    int64_t backoff_ms; /* or DELAYQ_ZERO */
    int64_t maxlate_ms;
    int64_t keep_ms; /* or DELAYQ_ZERO */
    int64_t every_ms;
    const char *cron;
    const char *zone;
    int64_t times;
    int64_t until_ms;
    delayq_from from;
    bool replace;
    bool catchup;
    bool stop_on_fail;
    bool reserved;                   /* leave it false */
    delayq_bytes group;              /* the tenant, endpoint or user that the job belongs to */
    const int64_t *backoff_steps_ms; /* 2 to 32 waits in place of backoff_ms; the last repeats */
    size_t backoff_step_count;
    int64_t maxwait_ms; /* or DELAYQ_ZERO */
    int64_t spread_ms;
    int64_t history;      /* or DELAYQ_ZERO */
    const char *calendar; /* a period such as "1mo", in place of every_ms; needs at_ms and zone */
    bool paused;
    bool reserved2[7];
    delayq_bytes parent_id;    /* makes it a child of that job; DELAYQ_E_NOJOB if there is none */
    delayq_bytes parent_queue; /* by default, the child's own. With shards, one in the same slot */
    bool optional;             /* the parent waits only until this child ends, in whatever way */
    bool reserved3[7];
} delayq_job_options;

#define DELAYQ_JOB_OPTIONS_INIT                                                                    \
    {                                                                                              \
        sizeof(delayq_job_options), {NULL, 0}, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, 0, 0,        \
            DELAYQ_FROM_DUE, false, false, false, false, {NULL, 0}, NULL, 0, 0, 0, 0, NULL, false, \
            {false}, {NULL, 0}, {NULL, 0}, false,                                                  \
        {                                                                                          \
            false                                                                                  \
        }                                                                                          \
    }

typedef struct delayq_id {
    size_t size;
    char data[256]; /* ends in a zero */
} delayq_id;

/* DELAYQ_NONE if the id is taken, which after a reconnect may be by this very call. */
delayq_status delayq_enqueue(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                             const delayq_job_options *options, delayq_id *id);

/* Makes a job again from the map that delayq_job gave. DELAYQ_NONE if its id is taken. */
delayq_status delayq_load(delayq_client *client, delayq_bytes queue, const delayq_reply *job);

/* The next slots after a time, or after now for 0. `zone` may be NULL. */
delayq_status delayq_cron_next(delayq_client *client, const char *cron, const char *zone,
                               int64_t after_ms, int64_t *slots_ms, size_t capacity, size_t *count);

/* ------------------------------ As Java's ScheduledExecutorService ------------------------------
 */

/*
 * Each call's own arguments take the place of the options for the same thing, such as `delay_ms`.
 * Each makes up an id if the options have none. If a future is asked for, `keep_ms` is an hour
 * unless given, so that the result can be fetched. If the id is taken, the status is DELAYQ_NONE
 * and the future, which is still made, is that job's.
 */
typedef struct delayq_future delayq_future;

delayq_status delayq_schedule(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                              int64_t delay_ms, const delayq_job_options *options,
                              delayq_future **future);
delayq_status delayq_schedule_at(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                                 int64_t at_ms, const delayq_job_options *options,
                                 delayq_future **future);

/* Every slot runs, and late ones catch up. */
delayq_status delayq_schedule_at_fixed_rate(delayq_client *client, delayq_bytes queue,
                                            delayq_bytes payload, int64_t delay_ms,
                                            int64_t period_ms, const delayq_job_options *options,
                                            delayq_future **future);

/* The period counts from the end of each run. */
delayq_status delayq_schedule_with_fixed_delay(delayq_client *client, delayq_bytes queue,
                                               delayq_bytes payload, int64_t delay_ms,
                                               int64_t period_ms, const delayq_job_options *options,
                                               delayq_future **future);

/* The period counts from the start of each run, as in Timer.schedule. */
delayq_status delayq_schedule_with_period(delayq_client *client, delayq_bytes queue,
                                          delayq_bytes payload, int64_t delay_ms, int64_t period_ms,
                                          const delayq_job_options *options,
                                          delayq_future **future);

/* `zone` may be NULL for UTC. */
delayq_status delayq_schedule_cron(delayq_client *client, delayq_bytes queue, delayq_bytes payload,
                                   const char *cron, const char *zone,
                                   const delayq_job_options *options, delayq_future **future);

/* A future for any job. NULL if memory is short. It uses the client, which must outlive it. */
delayq_future *delayq_future_new(delayq_client *client, delayq_bytes queue, delayq_bytes id);

/* Leaves the job alone. */
void delayq_future_free(delayq_future *future);
delayq_bytes delayq_future_id(const delayq_future *future);

/*
 * Waits for the job's end. DELAYQ_OK gives its result, if any, and DELAYQ_E_DEAD its last error;
 * either is good until the future is freed. DELAYQ_NONE is a timeout. Also DELAYQ_E_EXPIRED,
 * DELAYQ_E_CANCELLED, and DELAYQ_E_NOJOB for a job that was gone before the call.
 */
delayq_status delayq_future_get(delayq_future *future, int64_t timeout_ms, delayq_bytes *value);

/* DELAYQ_NONE, and no change, if the job has ended already. */
delayq_status delayq_future_cancel(delayq_future *future);

/* Until the next run is due: negative if overdue, 0 while it runs. DELAYQ_NONE after its end. */
delayq_status delayq_future_delay(delayq_future *future, int64_t *remaining_ms);

/* ----------------------------------------- Consuming ----------------------------------------- */

typedef struct delayq_delivery delayq_delivery;

void delayq_delivery_free(delayq_delivery *delivery);
delayq_bytes delayq_delivery_queue(const delayq_delivery *delivery);
delayq_bytes delayq_delivery_id(const delayq_delivery *delivery);
delayq_bytes delayq_delivery_payload(const delayq_delivery *delivery);
delayq_bytes delayq_delivery_receipt(const delayq_delivery *delivery);
int64_t delayq_delivery_attempt(const delayq_delivery *delivery);
int64_t delayq_delivery_due_ms(const delayq_delivery *delivery);

typedef struct delayq_take_options {
    size_t size;
    const delayq_bytes *other_queues; /* tried after the first, as with OR */
    size_t other_queue_count;
    int64_t lease_ms; /* in place of the job's */
    bool fair;
    bool noack; /* take for good: no answer is needed, and a crash loses the job */
    bool reserved[6];
} delayq_take_options;

#define DELAYQ_TAKE_OPTIONS_INIT                                                                   \
    {                                                                                              \
        sizeof(delayq_take_options), NULL, 0, 0, false, false,                                     \
        {                                                                                          \
            false                                                                                  \
        }                                                                                          \
    }

/* Takes up to `capacity` jobs, waiting up to `timeout_ms` for the first. The caller frees each. */
delayq_status delayq_take_many(delayq_client *client, delayq_bytes queue, int64_t timeout_ms,
                               const delayq_take_options *options, delayq_delivery **deliveries,
                               size_t capacity, size_t *count);

/* As DelayQueue's take, poll, timed poll and drainTo. What they take is leased, unless `noack`. */
delayq_status delayq_take(delayq_client *client, delayq_bytes queue,
                          const delayq_take_options *options, delayq_delivery **delivery);
delayq_status delayq_poll(delayq_client *client, delayq_bytes queue,
                          const delayq_take_options *options, delayq_delivery **delivery);
delayq_status delayq_poll_timed(delayq_client *client, delayq_bytes queue, int64_t timeout_ms,
                                const delayq_take_options *options, delayq_delivery **delivery);
delayq_status delayq_drain(delayq_client *client, delayq_bytes queue,
                           const delayq_take_options *options, delayq_delivery **deliveries,
                           size_t capacity, size_t *count);

typedef struct delayq_nack_options {
    size_t size;
    delayq_bytes error;
    int64_t delay_ms; /* in place of the backoff; or DELAYQ_ZERO */
    bool dead;        /* no retry */
    bool snooze;      /* uses no attempt */
    bool reserved[6];
    bool pause_group; /* also pauses the job's group for delay_ms, which it needs */
    bool reserved2[7];
    bool release; /* a snooze that keeps the job's place in the queue; goes with no other field */
    bool reserved3[7];
} delayq_nack_options;

#define DELAYQ_NACK_OPTIONS_INIT                                                                   \
    {                                                                                              \
        sizeof(delayq_nack_options), {NULL, 0}, 0, false, false, {false}, false, {false}, false,   \
        {                                                                                          \
            false                                                                                  \
        }                                                                                          \
    }

/* DELAYQ_NONE if the receipt counts no more, which after a reconnect may be by this very call. */
delayq_status delayq_ack(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                         delayq_bytes result);
delayq_status delayq_nack(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                          const delayq_nack_options *options);

/* By the length that it was taken with, for 0. DELAYQ_NONE means: stop working on it. */
delayq_status delayq_extend(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                            int64_t lease_ms);

typedef struct delayq_extend_options {
    size_t size;
    int64_t lease_ms;
    delayq_bytes progress; /* up to 4 KiB, for the job's map; it outlasts a failed attempt */
} delayq_extend_options;

#define DELAYQ_EXTEND_OPTIONS_INIT                                                                 \
    {                                                                                              \
        sizeof(delayq_extend_options), 0,                                                          \
        {                                                                                          \
            NULL, 0                                                                                \
        }                                                                                          \
    }

delayq_status delayq_extend_with(delayq_client *client, delayq_bytes queue, delayq_bytes receipt,
                                 const delayq_extend_options *options);

/* ----------------------------------- Looking and managing ------------------------------------ */

/* A job's map, as docs/commands.md describes it. */
delayq_status delayq_job(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                         delayq_reply **job);

/* A list of its last `count` deliveries, or of all for 0, newest first. Also DELAYQ_E_NOJOB. */
delayq_status delayq_history(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                             size_t count, delayq_reply **entries);

/* The job that comes next, due or not; and a list of up to `count` of them. */
delayq_status delayq_peek(delayq_client *client, delayq_bytes queue, delayq_reply **job);
delayq_status delayq_peek_many(delayq_client *client, delayq_bytes queue, size_t count,
                               bool payloads, delayq_reply **jobs);

/*
 * A list of about `count` jobs in a state, or in any for NULL. Start with `*cursor` at 0, and call
 * until it is 0 again. A list may be empty, and a job may come twice.
 */
delayq_status delayq_jobs(delayq_client *client, delayq_bytes queue, const char *state,
                          size_t count, bool payloads, uint64_t *cursor, delayq_reply **jobs);

/* The number of delayed and ready jobs. */
delayq_status delayq_size(delayq_client *client, delayq_bytes queue, int64_t *size);

/* A queue's map, and a sorted list of the names that fit a pattern, which may be absent. */
delayq_status delayq_queue_stat(delayq_client *client, delayq_bytes queue, delayq_reply **stat);
delayq_status delayq_queues(delayq_client *client, delayq_bytes pattern, delayq_reply **names);

/* DELAYQ_NONE if there is no such job, or it is not in a state that allows this. */
delayq_status delayq_cancel(delayq_client *client, delayq_bytes queue, delayq_bytes id);
delayq_status delayq_retry(delayq_client *client, delayq_bytes queue, delayq_bytes id);
delayq_status delayq_reschedule(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                int64_t delay_ms);
delayq_status delayq_reschedule_at(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                   int64_t at_ms);

/*
 * Makes a job ready now, or gives a periodic one an extra run, even if the job is paused.
 * DELAYQ_NONE if it is not delayed. Also DELAYQ_E_NOJOB.
 */
delayq_status delayq_run_now(delayq_client *client, delayq_bytes queue, delayq_bytes id);

/* Each gives the number of jobs that it touched. `state` is a state's name, or "all". */
delayq_status delayq_retry_all(delayq_client *client, delayq_bytes queue, int64_t *count);
delayq_status delayq_purge(delayq_client *client, delayq_bytes queue, const char *state,
                           int64_t *count);
delayq_status delayq_queue_delete(delayq_client *client, delayq_bytes queue, int64_t *count);

delayq_status delayq_pause(delayq_client *client, delayq_bytes queue);
delayq_status delayq_resume(delayq_client *client, delayq_bytes queue);

/* What to pause or resume. Queues, groups and jobs are paused apart from each other. */
typedef struct delayq_pause_options {
    size_t size;
    delayq_bytes group; /* absent for the whole queue */
    int64_t for_ms;     /* ends the pause by itself, but never shortens one; not for resuming */
    delayq_bytes id;    /* one job, in place of a group; DELAYQ_E_NOJOB if there is none */
} delayq_pause_options;

#define DELAYQ_PAUSE_OPTIONS_INIT                                                                  \
    {                                                                                              \
        sizeof(delayq_pause_options), {NULL, 0}, 0,                                                \
        {                                                                                          \
            NULL, 0                                                                                \
        }                                                                                          \
    }

delayq_status delayq_pause_with(delayq_client *client, delayq_bytes queue,
                                const delayq_pause_options *options);
delayq_status delayq_resume_with(delayq_client *client, delayq_bytes queue,
                                 const delayq_pause_options *options);

/* Whether each group's jobs run one at a time, in order. */
enum {
    DELAYQ_ORDERED_YES = 1, /* the group goes on when a job is dead */
    DELAYQ_ORDERED_STRICT,  /* the group waits for a dead job */
    DELAYQ_ORDERED_NO
};

/* The options of QSET. Each takes DELAYQ_DEFAULT. */
typedef struct delayq_queue_options {
    size_t size;
    int64_t lease_ms;
    int64_t attempts;   /* or DELAYQ_UNLIMITED */
    int64_t backoff_ms; /* these three take DELAYQ_ZERO */
    int64_t keep_ms;
    int64_t keep_dead_ms;
    int64_t maxlen;
    int64_t concurrency;
    int64_t rate; /* deliveries in any span of rate_span_ms */
    int64_t rate_span_ms;
    int64_t ordered;      /* a DELAYQ_ORDERED_* */
    int64_t group_maxlen; /* these are the limits above, for each group on its own */
    int64_t group_concurrency;
    int64_t group_rate;
    int64_t group_rate_span_ms;
    int64_t history;                 /* or DELAYQ_ZERO */
    const int64_t *backoff_steps_ms; /* as for a job; DELAYQ_DEFAULT in backoff_ms resets them */
    size_t backoff_step_count;
} delayq_queue_options;

#define DELAYQ_QUEUE_OPTIONS_INIT                                                                  \
    {                                                                                              \
        sizeof(delayq_queue_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, 0         \
    }

delayq_status delayq_queue_set(delayq_client *client, delayq_bytes queue,
                               const delayq_queue_options *options);

/* ------------------------------------------- Groups ------------------------------------------ */

/* In these calls an absent `group` is "", the group of the jobs that name none. */

/* A job's group, which a delivery does not carry. DELAYQ_NONE if there is no such job. */
delayq_status delayq_job_group(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                               delayq_id *group);

/* A list of about `count` groups' maps, in pages as with delayq_jobs. */
delayq_status delayq_groups(delayq_client *client, delayq_bytes queue, size_t count,
                            uint64_t *cursor, delayq_reply **groups);

/* A group's map, as docs/commands.md describes it. */
delayq_status delayq_group_stat(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                delayq_reply **stat);

/* As the calls without "group" in their names, for one group. */
delayq_status delayq_group_size(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                int64_t *size);
delayq_status delayq_group_peek(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                delayq_reply **job);
delayq_status delayq_group_peek_many(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                     size_t count, bool payloads, delayq_reply **jobs);
delayq_status delayq_group_jobs(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                const char *state, size_t count, bool payloads, uint64_t *cursor,
                                delayq_reply **jobs);
delayq_status delayq_group_retry_all(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                     int64_t *count);
delayq_status delayq_group_purge(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                                 const char *state, int64_t *count);

/* One group's own limits, in place of the queue's for each group. Each takes DELAYQ_DEFAULT. */
typedef struct delayq_group_options {
    size_t size;
    int64_t maxlen;
    int64_t concurrency;
    int64_t rate; /* deliveries in any span of rate_span_ms */
    int64_t rate_span_ms;
} delayq_group_options;

#define DELAYQ_GROUP_OPTIONS_INIT                                                                  \
    {                                                                                              \
        sizeof(delayq_group_options), 0, 0, 0, 0                                                   \
    }

delayq_status delayq_group_set(delayq_client *client, delayq_bytes queue, delayq_bytes group,
                               const delayq_group_options *options);

/* ------------------------------------ Parents and children ----------------------------------- */

/* A list of about `count` of a job's children, in pages as with delayq_jobs. Also DELAYQ_E_NOJOB.
 */
delayq_status delayq_children(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                              const char *state, size_t count, bool payloads, uint64_t *cursor,
                              delayq_reply **jobs);

/* As delayq_cancel, and removes all of the job's descendants too. */
delayq_status delayq_cancel_with_children(delayq_client *client, delayq_bytes queue,
                                          delayq_bytes id);

/* Retries the job's dead descendants, but not the job, and gives their number. */
delayq_status delayq_retry_children(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                    int64_t *count);

/* Lets a parent go on without its failed children, and gives their number. Also DELAYQ_E_NOJOB. */
delayq_status delayq_skip_failed(delayq_client *client, delayq_bytes queue, delayq_bytes id,
                                 int64_t *count);

/* ------------------------------------------ Batches ------------------------------------------ */

/* Requests that are sent together. They are copied as they are added, and numbered from 0. */
typedef struct delayq_batch delayq_batch;

/* NULL if memory is short. Adding cannot fail: a problem shows when the batch is run. */
delayq_batch *delayq_batch_new(delayq_client *client);
void delayq_batch_free(delayq_batch *batch);

void delayq_batch_enqueue(delayq_batch *batch, delayq_bytes queue, delayq_bytes payload,
                          const delayq_job_options *options);
void delayq_batch_ack(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                      delayq_bytes result);
void delayq_batch_nack(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                       const delayq_nack_options *options);
void delayq_batch_extend(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                         int64_t lease_ms);
void delayq_batch_extend_with(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt,
                              const delayq_extend_options *options);
void delayq_batch_cancel(delayq_batch *batch, delayq_bytes queue, delayq_bytes id);
void delayq_batch_command(delayq_batch *batch, size_t count, const delayq_bytes *words);

/* For delayq_batch_commit: nothing is done unless this receipt still counts. */
void delayq_batch_guard(delayq_batch *batch, delayq_bytes queue, delayq_bytes receipt);

/*
 * Sends the requests in a pipeline. DELAYQ_OK if each got a reply, whatever that says. After an
 * error, running it again sends only those whose status is DELAYQ_E_CONNECTION.
 */
delayq_status delayq_batch_run(delayq_batch *batch);

/*
 * Sends all of them, at each call, as one commit. DELAYQ_NONE if a guard did not hold. With a
 * guard, one bad request stops them all; without, as in Redis, the others still have their effect.
 */
delayq_status delayq_batch_commit(delayq_batch *batch);

/* As the single call would have given. The reply is the batch's; an error's is its text. */
delayq_status delayq_batch_status(const delayq_batch *batch, size_t index);
const delayq_reply *delayq_batch_reply(const delayq_batch *batch, size_t index);

/* ----------------------------------------- Executors ----------------------------------------- */

/*
 * Threads that run a handler on each due job. An executor keeps the leases alive, answers for the
 * handlers, and reconnects for as long as it takes. It needs two connections, and takes no job
 * while it lacks the one for answers. Its threads block all signals but those of faults, such as
 * SIGSEGV. A process that a handler starts inherits that mask.
 */
typedef struct delayq_executor delayq_executor;

/* One call of a handler. */
typedef struct delayq_run delayq_run;

/* Returns 0 to acknowledge the job, and anything else to fail the attempt. */
typedef int delayq_handler(delayq_run *run, void *context);

typedef struct delayq_executor_options {
    size_t size;
    size_t threads; /* 1 */
    const delayq_bytes *other_queues;
    size_t other_queue_count;

    /* In place of the jobs' own: how soon they come again if this process dies. 30 s. */
    int64_t lease_ms;

    /* Told of trouble that the executor is working around, from one of its threads. */
    void (*on_trouble)(const char *message, void *context);
    bool fair;

    /*
     * While handlers take well under a millisecond, jobs are taken a few milliseconds ahead of a
     * free thread, and handed back if none comes. This turns that off.
     */
    bool no_prefetch;
    bool reserved[6];
} delayq_executor_options;

#define DELAYQ_EXECUTOR_OPTIONS_INIT                                                               \
    {                                                                                              \
        sizeof(delayq_executor_options), 0, NULL, 0, 0, NULL, false, false,                        \
        {                                                                                          \
            false                                                                                  \
        }                                                                                          \
    }

/* It opens connections of its own, like the client's, and does not need the client afterwards. */
delayq_status delayq_executor_start(delayq_client *client, delayq_bytes queue,
                                    delayq_handler *handler, void *context,
                                    const delayq_executor_options *options,
                                    delayq_executor **executor);

/* Takes no more jobs, and lets those that run finish. Any thread may call this and the next two. */
void delayq_executor_shutdown(delayq_executor *executor);

/* Also cancels the runs. A job whose handler then fails gets its place and its attempt back. */
void delayq_executor_shutdown_now(delayq_executor *executor);

/* True once it is shut down, its handlers have returned, and their answers are sent or given up. */
bool delayq_executor_await_termination(delayq_executor *executor, int64_t timeout_ms);

/* Shuts it down and waits for that first. Not from a handler. */
void delayq_executor_free(delayq_executor *executor);

const delayq_delivery *delayq_run_delivery(const delayq_run *run);

/*
 * The job's group, which is empty if it has none. Each call asks the server, and tries for as long
 * as a client's would, or until the run is cancelled. DELAYQ_NONE if the job is gone.
 */
delayq_status delayq_run_group(delayq_run *run, delayq_id *group);

/* Likewise, the job's map without its payload. It has the `progress` of earlier attempts. */
delayq_status delayq_run_job(delayq_run *run, delayq_reply **job);

/* Likewise, stores up to 4 KiB as the job's `progress`. DELAYQ_NONE means: stop working on it. */
delayq_status delayq_run_save_progress(delayq_run *run, delayq_bytes progress);

/* Likewise, a page of the job's children with their results, as delayq_children gives it. */
delayq_status delayq_run_children(delayq_run *run, const char *state, size_t count, bool payloads,
                                  uint64_t *cursor, delayq_reply **jobs);

/*
 * Notes a child for this job, whatever parent the options name. If the handler then returns 0, the
 * job is not acknowledged: one guarded commit adds the children and snoozes it, and it comes again
 * when they are done. If the handler fails, none is added. If the server refuses one, none is
 * added, and the attempt fails with the cause. A child whose id is taken is left out, and
 * `on_trouble` is told.
 */
void delayq_run_add_child(delayq_run *run, delayq_bytes queue, delayq_bytes payload,
                          const delayq_job_options *options);

/* Each is copied. False if memory is short. */
bool delayq_run_set_result(delayq_run *run, delayq_bytes result);
bool delayq_run_set_error(delayq_run *run, delayq_bytes error);

/* If the handler fails: retry after this long in place of the backoff, or with DELAYQ_FOREVER
 * never. */
void delayq_run_set_retry(delayq_run *run, int64_t delay_ms);

/*
 * As that, and the job's whole group is paused for as long: the answer to an HTTP 429. Of the two
 * calls, the later counts.
 */
void delayq_run_set_group_pause(delayq_run *run, int64_t delay_ms);

/* If the handler fails, and may be retried: the job is handed back without using an attempt. */
void delayq_run_set_snooze(delayq_run *run, bool snooze);

/* Turns true within about a second of the job being cancelled or lost, and on shutdown_now. */
bool delayq_run_is_cancelled(const delayq_run *run);

/* Sleeps until the time has passed or the run is cancelled, and says whether it is. */
bool delayq_run_sleep(delayq_run *run, int64_t duration_ms);

/* ------------------------------------ On a libevent loop ------------------------------------- */

/*
 * Callbacks come from the loop, never from within a call here, and may make any of these calls.
 * Only looking up a host name blocks. Reconnecting and resending are as for a client.
 */
struct event_base;
typedef struct delayq_async delayq_async;

/* For an error, `reply` is NULL and `error` says why. Both are good only during the call. */
typedef void delayq_callback(delayq_status status, const delayq_reply *reply, const char *error,
                             void *context);

/* As delayq_connect, but it connects at the first request. `*async` must be freed either way. */
delayq_status delayq_async_new(struct event_base *base, const char *url,
                               const delayq_client_options *options, delayq_async **async);

/* Requests that are still open get no callback. Free its consumers first. */
void delayq_async_free(delayq_async *async);
const char *delayq_async_error(const delayq_async *async);

/* After DELAYQ_OK the callback, which may be NULL, comes exactly once. Enqueue's reply is the id.
 */
delayq_status delayq_async_enqueue(delayq_async *async, delayq_bytes queue, delayq_bytes payload,
                                   const delayq_job_options *options, delayq_callback *callback,
                                   void *context);
delayq_status delayq_async_extend(delayq_async *async, delayq_bytes queue, delayq_bytes receipt,
                                  int64_t lease_ms, delayq_callback *callback, void *context);
delayq_status delayq_async_extend_with(delayq_async *async, delayq_bytes queue,
                                       delayq_bytes receipt, const delayq_extend_options *options,
                                       delayq_callback *callback, void *context);
delayq_status delayq_async_command(delayq_async *async, size_t count, const delayq_bytes *words,
                                   delayq_callback *callback, void *context);

/*
 * Waits for jobs on a connection of its own, but not while the async's, which carries the answers,
 * cannot be made. It does not extend their leases.
 */
typedef struct delayq_consumer delayq_consumer;

/* Gets a job to pass to ack or nack in due course; or NULL, and trouble that is being retried. */
typedef void delayq_job_callback(delayq_consumer *consumer, delayq_delivery *delivery,
                                 const char *error, void *context);

/* At most `window` jobs are unanswered at a time. */
delayq_status delayq_consumer_new(delayq_async *async, delayq_bytes queue,
                                  const delayq_take_options *options, size_t window,
                                  delayq_job_callback *callback, void *context,
                                  delayq_consumer **consumer);

/* Jobs that are unanswered stay the caller's to free, and come again when their leases end. */
void delayq_consumer_free(delayq_consumer *consumer);

/* Each answers, frees the delivery and makes room for another. With `noack`: DELAYQ_NONE. */
delayq_status delayq_consumer_ack(delayq_consumer *consumer, delayq_delivery *delivery,
                                  delayq_bytes result, delayq_callback *callback, void *context);
delayq_status delayq_consumer_nack(delayq_consumer *consumer, delayq_delivery *delivery,
                                   const delayq_nack_options *options, delayq_callback *callback,
                                   void *context);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
