/* Paths as people type them, in places where no shell has expanded them. */
#pragma once

#include "base/failure.h"

/*
 * The path with a leading ~ or ~user replaced by that home directory, for g_free. One that exists
 * just as it is written stays so, with a warning. NULL for an unknown user.
 */
char *path_expand(const char *path, struct failure *failure);
