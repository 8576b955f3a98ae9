/* Reads users from text in the format of Redis's ACL file. */
#pragma once

#include "access/user.h"
#include "base/failure.h"

/* The table's name for a command that is written as in "client|list", or NULL if there is none. */
typedef const char *command_namer(const void *commands, struct bytes name);

/* A map from name to user, in order of name. */
GTree *users_new(void);

/* Adds the text's users to an empty map. No failure quotes a password. */
bool acl_file_parse(GTree *users, const char *path, const char *text, command_namer *name_command,
                    const void *commands, struct failure *failure);
