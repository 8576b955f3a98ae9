/* The CLIENT subcommands. */
#pragma once

#include "request/call.h"

extern const struct command client_subcommands[];

/* Whether the text can stand in a line of CLIENT LIST. `what` starts the error. */
bool client_check_name(struct call *call, const char *what, struct bytes name);
