/* The HELP that every command with subcommands has. */
#pragma once

#include "request/call.h"

#define HELP_SUBCOMMAND(parent, category)                                                          \
    {                                                                                              \
        .name = parent " HELP", .summary = "List the subcommands", .args = no_args,                \
        .flags = COMMAND_WHILE_LOADING, .categories = (category), .run = help_run                  \
    }

bool help_run(struct call *call);
