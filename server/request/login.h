/* Who may use the server: logging in, and putting changed users into force. */
#pragma once

#include "request/session.h"

#define PROTECTED_MODE_TEXT                                                                        \
    "delayq is running in protected mode: with no password set, it serves only its own machine. "  \
    "Set requirepass, or set protected-mode no if the network is trusted."

/* Makes the session that user's. A failure is logged, and leaves the session as it was. */
bool login_attempt(struct session *session, struct bytes name, struct bytes password);

/* The text of the settings' aclfile if that is good, or an empty one without a file; or NULL. */
char *login_read_users(const struct settings *settings, const struct command_set *commands,
                       struct failure *failure);

/*
 * Puts into force the users of that text, which it takes over, or with NULL those of the last; and
 * the service's requirepass. Connections of users that are gone or off are closed.
 */
void login_set_users(struct service *service, char *text);
