/* Compares what a file declares with what the server has, and lists the steps from one to the
 * other. */
#pragma once

#include "apply/declarations.h"

enum action {
    ACTION_NONE, /* its command is checked, and not run */
    ACTION_ADD,
    ACTION_CHANGE,
    ACTION_REMOVE
};

struct step {
    enum action action;
    int64_t number; /* of its line, or 0 */
    bool is_job;
    GBytes *name;       /* an id or a group; NULL for the queue itself */
    GPtrArray *command; /* of GBytes */
    json_t *before;     /* the options that differ, as they are */
    json_t *after;      /* and as they will be */
    const char *note;   /* what else the operator should know, or NULL */
};

/* One queue's. */
struct plan {
    GBytes *queue;
    GPtrArray *steps; /* settings, then removals, then schedules */
    json_t *unnamed;  /* settings of the queue that the file leaves as they are */
    int64_t unpruned; /* schedules that the file does not have, and that stay */
};

/* What the plans of one file share. */
struct planner {
    delayq_client *client;
    struct declarations *declarations; /* gets the lines that the server refuses */
    bool prunes;
    int64_t now_ms;   /* by the server's clock */
    json_t *defaults; /* of a queue's settings */
};

/* It needs planner_fini whatever the status. */
delayq_status planner_init(struct planner *planner, delayq_client *client,
                           struct declarations *declarations, bool prunes);
void planner_fini(struct planner *planner);

/* Only reads from the server. It needs plan_fini whatever the status. */
delayq_status plan_make(struct plan *plan, const struct planner *planner,
                        const struct declared_queue *queue);
void plan_fini(struct plan *plan);
