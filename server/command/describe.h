/* COMMAND: the command table, told to clients. */
#pragma once

#include "request/call.h"

extern const struct command command_subcommands[];

/* COMMAND INFO, and COMMAND by itself. */
bool describe_commands(struct call *call);
