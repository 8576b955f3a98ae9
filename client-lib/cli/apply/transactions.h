/* Sends a plan's steps to the server: first to be judged, and then to be run. */
#pragma once

#include "apply/plan.h"

/* Changes nothing. Each step that the server would refuse becomes a problem of the file. */
delayq_status transactions_check(const struct plan *plan, const struct planner *planner);

/* Hears of each step in turn: with NULL once it is done, or with why it was refused after all. */
typedef void step_fn(const struct plan *plan, const struct step *step, const char *problem,
                     void *context);

/* A plan of up to 10,000 steps and 16 MiB is one commit. */
delayq_status transactions_commit(const struct plan *plan, delayq_client *client, step_fn *report,
                                  void *context);
