/* Who may use the server. */
#pragma once

#include "config/settings.h"

#define DEFAULT_USER "default"

#define PROTECTED_MODE_TEXT                                                                        \
    "delayq is running in protected mode: with no password set, it serves only its own machine. "  \
    "Set requirepass, or set protected-mode no if the network is trusted."

/* Takes the same time wherever the password is wrong. With none set, any will do. */
bool login_is_good(const struct settings *settings, struct bytes user, struct bytes password);
