/* What a job's map says of its parent and children, as text to be freed. */
#pragma once

#include "base/prelude.h"

/* Its children, with those that were removed before they were done or are still to be loaded. */
int64_t family_size(const delayq_reply *job);

/* "3 of 120 done, 1 failed". */
char *family_counts(const delayq_reply *job);

/* Whether a failed child of its own keeps it from running. */
bool family_is_held(const delayq_reply *job);

/* Why it is held, and the commands that help. */
char *family_advice(const delayq_reply *job);

/* "QUEUE ID" as a shell takes them, from the fields with this prefix: "" or "parent-". */
char *family_name(const delayq_reply *job, const char *prefix);
