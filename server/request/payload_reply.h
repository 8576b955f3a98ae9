/*
 * Payloads in replies. A command never waits in the middle, so a payload that is cold leaves a gap
 * in the reply. What lies before the first gap can be sent, and the gaps are filled as the reads
 * end.
 */
#pragma once

#include "core/job.h"
#include "resp/reply.h"

/* Writes at most `most_bytes` of it, or null if it is known to be unreadable. Returns it if it is
 * cold. */
struct payload *payload_reply(struct reply *reply, const struct job *job, size_t most_bytes);

/* Fills the gaps that it can. False if a payload cannot be read, and the reply must not be sent. */
bool payload_reply_fill(struct reply *reply);

/* Frees the reply, with any gaps. */
void payload_reply_fini(struct reply *reply);
