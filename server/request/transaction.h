/* MULTI, EXEC, DISCARD and GUARD. */
#pragma once

#include "request/call.h"

extern const struct command transaction_commands[];

/* Saves a request for EXEC, and answers it. */
void transaction_add(struct session *session, const struct command *command,
                     const struct request *request);
