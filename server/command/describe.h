/* COMMAND and HELP: the command table, told to clients. */
#pragma once

#include "command/command.h"

#define HELP_SUBCOMMAND(parent)                                                                    \
    {                                                                                              \
        .name = parent " HELP", .summary = "List the subcommands", .args = no_args,                \
        .flags = COMMAND_WHILE_LOADING, .run = describe_help                                       \
    }

bool describe_help(struct call *call);

/* COMMAND INFO, and COMMAND by itself. */
bool describe_commands(struct call *call);
