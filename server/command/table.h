/* The table of all commands. Each family of them has a file of its own. */
#pragma once

#include "request/call.h"

extern const struct command_set all_commands;
