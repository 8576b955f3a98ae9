/* Finds commands by name. */
#pragma once

#include "request/call.h"

/*
 * Finds the command or subcommand, and checks its arity. `rest` gets the words after its name.
 * `likely` is tried first, and may be NULL.
 */
const struct command *command_find(const struct command_set *set, const struct command *likely,
                                   const struct request *request, struct request *rest,
                                   struct failure *failure);

/* A command or, if `name` is as in "client|list", a subcommand. NULL if there is none. */
const struct command *command_named(const struct command_set *set, struct bytes name);

/* All that can be run, with subcommands, in a new array. */
GPtrArray *command_list(const struct command_set *set);

/* The command that a subcommand belongs to. Any other is its own. */
const struct command *command_parent(const struct command_set *set, const struct command *command);

/* As Redis names it: "enqueue", "client|list". */
struct printable command_full_name(const struct command *command);
