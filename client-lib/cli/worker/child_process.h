/* Runs a command for one job, in a process group of its own. */
#pragma once

#include "base/prelude.h"

/* A handler's work: sets the run's result or error, and returns 0 for success. */
int child_run(delayq_run *run, char **command, int64_t timeout_ms);
