/*
 * The commands that change a job's descendants. A tree can be large and span queues, so each works
 * in slices, and replies when it has done all.
 */
#pragma once

#include "request/call.h"

/* For `is_ready`: a sweep of any queue may still change what the job counts of its children. */
bool tree_is_settled(struct call *call);

bool tree_cancel(struct call *call);
bool tree_retry(struct call *call);
bool tree_skip_failed(struct call *call);
