/*
 * What a session's user may do. Every way in asks here: call_parse for commands, in a transaction
 * or not, and the HTTP routes for what is no command.
 *
 * A function that returns false has set a NOPERM failure, and has noted it for ACL LOG.
 */
#pragma once

#include "request/call.h"

/* All of a command's. `with_id` is for the form of PAUSE and RESUME that names one job. */
unsigned rights_categories(const struct command *command, bool with_id);

/* These two note nothing. */
bool rights_allow_command(struct user *user, const struct command *command, bool with_id);
bool rights_allow_metrics(const struct user *user);

bool rights_check_command(struct session *session, const struct command *command, bool with_id,
                          struct failure *failure);
bool rights_check_metrics(struct session *session, struct failure *failure);
bool rights_check_queue(struct session *session, struct bytes queue, struct failure *failure);

/* For a queue that the request does not name, and so the error does not either. */
bool rights_check_reach(struct session *session, const struct queue *queue,
                        struct failure *failure);

/* For a session that is blocked in a take or in BRESULT. */
bool rights_check_wait(struct session *session, struct failure *failure);
