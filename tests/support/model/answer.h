/* What a transaction needs to know of receipts. */
#pragma once

#include "support/model/request.h"

/* The id of a job whose receipt counts, if the queue has one. */
int pick_job_to_answer(struct act *act, int queue);

/* Whether ACK would accept the request's receipt. */
bool receipt_counts(struct act *act, const struct model_request *request);
