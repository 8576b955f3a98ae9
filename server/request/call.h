/*
 * What a command is, and a call to one.
 *
 * The dispatcher checks arity, login and free space, reads the arguments, and waits until the
 * command's queues are current, so that handlers never do.
 */
#pragma once

#include "core/state_heaps.h"
#include "request/args.h"
#include "request/session.h"

enum command_flag {
    COMMAND_WRITES = 1,
    COMMAND_GROWS = 2, /* adds a job; refused when the disk is full */
    COMMAND_BLOCKS = 4,
    COMMAND_BEFORE_LOGIN = 16,
    COMMAND_WHILE_LOADING = 32,
    COMMAND_NOT_IN_MULTI = 64,
    COMMAND_ONLY_IN_MULTI = 128,
    COMMAND_NOT_QUEUED = 256, /* runs at once inside MULTI */
    COMMAND_FRESH = 512,      /* the job that it adds has no past: MAXLEN and UNTIL can refuse it */
    COMMAND_DELIVERS = 1024,
    COMMAND_ON_LEADER = 2048,   /* names no queue, but needs the jobs */
    COMMAND_FEW_OPTIONS = 4096, /* a word after its arguments that is no option is one too many */
    COMMAND_NO_OPTIONS_IN_MULTI = 8192
};

/* The relatives that a command gives the job which it adds. */
struct named_kin {
    struct bytes parent_queue; /* absent if it names no parent */
    struct bytes parent_id;
    int64_t children_to_load;
    int64_t children_removed;
};

struct call {
    struct session *session;
    struct service *service;
    struct core *core;
    struct reply *reply;
    const struct command *command;
    struct request request; /* what follows the command's name */
    struct queue *queue;    /* the first that is named; NULL if it does not exist */
    bool in_exec;
    bool approved; /* a guarded EXEC has applied the limits already */
    bool disk_full;
    bool forbidden;  /* call_parse failed since the user may not do this */
    bool changed;    /* `run` has changed something that is not in the store */
    bool unfinished; /* `run` has done a slice and has not replied, and is to be called again */
    bool replace; /* with the next two, what a command that adds a job has made of its arguments */
    struct named_kin kin;
    struct job_spec spec; /* its schedule is the call's to release */
    struct args args;
    struct failure failure; /* an error reply, from its prefix on */
};

/* A function that returns false has set the call's failure, and has changed and written nothing. */
typedef bool call_fn(struct call *call);

struct forecast;

struct command {
    const char *name; /* a subcommand's has both words */
    const char *summary;
    const struct arg *args;
    unsigned flags;
    unsigned categories;         /* at least one. CATEGORY_WRITE follows from the flags */
    unsigned categories_with_id; /* more, if it is given the option ID */

    /* Whether a word is a password or a payload, which no log may show. May be NULL. */
    bool (*is_secret)(struct request request, size_t index);
    call_fn *check;                      /* what `args` cannot say; may be NULL */
    bool (*is_ready)(struct call *call); /* false defers the call; may be NULL */
    call_fn *run;
    size_t (*more_log_bytes)(const struct call *call); /* besides one record; may be NULL */

    /* For a command that can be refused, or can change what a later ENQUEUE finds. May be NULL. */
    bool (*forecast)(struct forecast *forecast, struct call *call);
    const struct command *subcommands;
};

struct command_family {
    const char *group; /* for redis-cli's help */
    const struct command *commands;
};

/* All that the server understands. */
struct command_set {
    const struct command_family *families; /* like each list of commands, ended by zeroes */

    /* Whether this node is the one to run the command. `rest` is what follows its name. */
    bool (*route)(struct session *session, const struct command *command, struct request rest,
                  struct failure *failure);
};

extern const struct arg no_args[];

/* The steps of a call, which EXEC takes for each of its commands too. */

void call_init(struct call *call, struct session *session, const struct command *command,
               struct request rest);
void call_fini(struct call *call);

/* Reads the arguments, and checks that the user may run the command on the queues they name. */
bool call_parse(struct call *call);

/* A parent's queue counts as the second. */
static inline size_t call_queue_count(const struct call *call)
{
    const struct arg *first = call->command->args;

    if (call->kin.parent_queue.data)
        return 2;
    return first->type != ARG_QUEUE ? 0 : first->flags & ARG_LISTED ? call->args.listed->len : 1;
}

static inline struct bytes call_queue_name(const struct call *call, size_t index)
{
    if (index == 0)
        return args_text(&call->args, 0);
    return call->kin.parent_queue.data ? call->kin.parent_queue : args_listed(&call->args, index);
}

/* Does a slice of catching up for the call's queues. True once all are current. */
bool call_catch_up(struct call *call);

/* The most that the call can add to the log before it would stop of its own accord. */
size_t call_log_bytes(const struct call *call);

/* Runs it, and logs what must be known of that. */
bool call_run(struct call *call);

/* Counts the call, and replies with its failure if it was not good. */
void call_finish(struct call *call, bool good);

/* The job that the second argument names in the call's queue, or NULL. */
static inline struct job *call_job_by_id(const struct call *call)
{
    return queue_find_kept_job(call->queue, call->args.values[1].text);
}

/* The job that it names as a parent, or NULL. */
static inline struct job *call_parent(const struct call *call)
{
    return queue_find_kept_job(queue_find(call->core, call->kin.parent_queue), call->kin.parent_id);
}

static inline bool call_loads_parent(const struct call *call)
{
    return call->kin.children_to_load > 0 || call->kin.children_removed > 0;
}

static inline struct job *call_job_by_receipt(const struct call *call)
{
    return job_by_receipt(call->queue, (uint64_t)call->args.values[1].number);
}

/* Sets the failure, and returns false. */
#define refuse(call, ...) fail(&(call)->failure, __VA_ARGS__)

/* Gives a failure from a lower layer its prefix, and returns false. */
bool refuse_as_error(struct call *call);
bool refuse_as_no_job(struct call *call, struct bytes id);
bool refuse_as_disk_full(struct call *call);
bool refuse_as_format_1(struct call *call);

bool reply_ok(struct call *call);
