/* Runs a command in a process group of its own, and passes its output on. */
#pragma once

#include "base/prelude.h"

#define RESULT_MAX_BYTES ((size_t)8 * 1024 * 1024)

#define CANCELLED_CAUSE "the job was cancelled, lost or handed back"

struct child_plan {
    char **command;
    char **environment;
    delayq_bytes input;
    int64_t timeout_ms; /* 0 for none */
    const char *label;  /* for each line that is passed on, or NULL */
};

struct child_end {
    char *failure;        /* the cause; NULL after exit status 0 */
    bool was_cancelled;   /* it was stopped because the run was */
    GString *output;      /* cut somewhere past RESULT_MAX_BYTES */
    GString *last_output; /* the end of its standard output */
    GString *errors;      /* the end of its standard error */
    int exit_status;      /* 0 unless it exited by itself */
};

/* An end with no output, which takes over the cause. */
struct child_end child_end_of(char *failure);
void child_end_fini(struct child_end *end);

/* Lines that the command writes to descriptor 3 become the run's progress. */
struct child_end child_run(const struct child_plan *plan, delayq_run *run);
