/*
 * A request is made first and checked later, so that the same code serves alone and in a
 * transaction. The check also does to the model what the request did to the server.
 */
#pragma once

#include "support/model/model.h"

#include <hiredis.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

/* One action of the client. */
struct act {
    struct model *model;
    struct machine *machine;
    struct failure *failure;
    struct model_time now; /* of the reply that is being checked */
    bool in_exec;
    bool guarded;
    int returned[MODEL_QUEUES]; /* jobs that went back to waiting in this EXEC */
    int returned_to_group[MODEL_QUEUES][MODEL_GROUPS];
    bool may_find_nothing; /* this EXEC may lack the room to close the runs of dead jobs */
    bool unanswered;
    bool contradicted;
};

struct model_request;

struct verb {
    void (*make)(struct act *act, struct model_request *request);
    bool (*check)(struct act *act, const struct model_request *request, const redisReply *reply);
};

/* A request about one job or its queue, with what its check needs to know. */
struct model_request {
    const struct verb *verb;
    int queue;
    int id;
    int group; /* that it names, or MODEL_ALL_GROUPS */
    GString *line;
    int form;  /* which of the verb's forms */
    int value; /* its number, if it has one */
    int text;  /* the number that it gives as RESULT, ERROR or PROGRESS, or 0 */
    bool pauses_group;
    bool pauses_job;
    struct model_definition definition;
    struct model_receipt receipt;
    struct model_take take;
};

int pick(struct act *act, int limit);
const char *pick_word(struct act *act, const char *const *words);

/* In coarse steps, so that many things fall due together. */
int pick_ms(struct act *act, int most_ms);

void request_init(struct model_request *request, struct act *act, const struct verb *verb,
                  int queue, int id);
void request_fini(struct model_request *request);

/* One time in so many, and if its queue uses groups, adds GROUP and a name. */
void request_narrow(struct act *act, struct model_request *request, int one_in);

#define REQUEST __attribute__((cleanup(request_fini))) struct model_request

struct model_queue *queue_of(struct act *act, const struct model_request *request);
struct model_job *job_named(struct act *act, const struct model_request *request);

/* Those of the group that it names, or else of its queue. */
struct model_limits *limits_named(struct act *act, const struct model_request *request);

/* NULL if the machine is down or the session is now blocked. The caller frees it. */
redisReply *act_send(struct act *act, size_t session, const char *line);
__attribute__((format(printf, 2, 3))) redisReply *act_ask(struct act *act, const char *format, ...);
redisReply *parse_reply(struct bytes text);

/* The server has answered about these queues, so nothing that was due in them is left to do. */
bool act_reach(struct act *act, const struct model_request *request);
bool act_check(struct act *act, const struct model_request *request, const redisReply *reply);

/* Sends and checks a request about a random job. */
bool act_alone(struct act *act, const struct verb *verb);

/* NULL and -1 if there is no such field. A null is the number 0. */
const redisReply *field_of_map(const redisReply *map, const char *field);
int64_t number_in_map(const redisReply *map, const char *field);
bool map_has_text(const redisReply *map, const char *field, const char *text);
int64_t number_as_text_in_map(const redisReply *map, const char *field);

bool is_error(const redisReply *reply, const char *part);
bool is_disk_full(const redisReply *reply);
bool expect(struct act *act, bool holds, const char *otherwise);
bool expect_number(struct act *act, const redisReply *reply, int64_t number);
bool expect_no_job(struct act *act, const redisReply *reply);

/* Checks `paused` and `paused-until` in the map of a queue, a group or a job. */
bool expect_pause(struct act *act, const redisReply *map, int64_t until_ms);

/* It has a limit, or a call has failed, which may have been one that makes room. */
bool disk_may_be_full(const struct act *act);
bool expect_disk_to_be_small(struct act *act);

/* The check of a verb that only replies OK. */
bool check_ok(struct act *act, const struct model_request *request, const redisReply *reply);
