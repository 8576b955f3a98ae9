/* The requests that grow and change the model's trees. Each is made first, and checked later. */
#pragma once

#include "support/model/request.h"

struct tree_request {
    const struct tree_verb *verb;
    int job;
    char line[200];
    int form; /* which of the verb's forms */
    bool has_parent;
    int parent;
    bool paused;
    int value; /* its number, if it has one */
    struct tree_definition definition;
};

struct tree_verb {
    void (*make)(struct act *act, struct tree_request *request);
    bool (*check)(struct act *act, const struct tree_request *request, const redisReply *reply);
    enum forest_lag bears; /* the most lag under which its reply is certain */
    bool spans_batches;
};

extern const struct tree_verb tree_enqueue_verb, tree_take_verb, tree_answer_verb, tree_cancel_verb,
    tree_retry_verb, tree_resume_verb, tree_cancel_all_verb, tree_retry_all_verb, tree_skip_verb,
    tree_sweep_verb, tree_qset_verb;

/* Starts the line with the command, the job's queue and `rest`, or its id for NULL. */
void tree_request_begin(struct tree_request *request, const char *command, const char *rest);

/* Mostly one in that state, if there is any. */
int pick_tree_job(struct act *act, enum tree_state state);

/* Each shows that the server agrees with the model, which must have no lag. */
bool audit_job(struct act *act, int job);
bool audit_children(struct act *act, int parent);
bool audit_failing(struct act *act, int queue);
