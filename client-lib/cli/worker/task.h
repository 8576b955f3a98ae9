/* What a worker does with each job: runs its command, reports the run, and gives the answer. */
#pragma once

#include "base/prelude.h"

struct task {
    delayq_client *client; /* the handlers' own, which they use one at a time */
    char **command;        /* NULL to run the payload in a shell */
    char *on_failure;      /* a line of shell, or NULL */
    int64_t timeout_ms;    /* 0 for none */
    int pause_status;      /* the exit status that pauses the job's group; 0 for none */
};

/* A handler, whose context is the task. */
int task_run(delayq_run *run, void *context);
