/*
 * The commands that change a job's descendants. A tree can be large and span queues, so each works
 * in slices, and replies when it has done all.
 */
#pragma once

#include "request/call.h"

/* The next three are for `is_ready`. A sweep of another queue may still change the job's kin. */
bool tree_is_settled(struct call *call);

/* The job whose id the call would take may be about to go, or to lose its parent. */
bool tree_id_is_settled(struct call *call);

/* A sweep logs nothing of the jobs that it removes, so it could not pass on a cancel. */
bool tree_cancels_are_over(struct call *call);

bool tree_cancel(struct call *call);
bool tree_retry(struct call *call);
bool tree_skip_failed(struct call *call);
