/* Reads a job's map back, for JOBLOAD. */
#pragma once

#include "request/call.h"

extern const struct arg job_load_args[];

/* Makes the call's spec from its fields and values. */
bool job_load_check(struct call *call);
