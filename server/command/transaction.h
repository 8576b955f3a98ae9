/* MULTI, EXEC, DISCARD and GUARD. */
#pragma once

#include "command/command.h"

/* Saves a request for EXEC, and answers it. */
void transaction_add(struct session *session, const struct command *command,
                     const struct request *request);
