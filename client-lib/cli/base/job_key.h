/* A job's queue and id as one key for a hash table. */
#pragma once

#include "base/prelude.h"

/* From the fields of a job's map that have this prefix: "" or "parent-". */
GBytes *job_key(const delayq_reply *job, const char *prefix);
