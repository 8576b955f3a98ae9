/* What delayq-server can do with a data directory besides serving it. Each prints what it found. */
#pragma once

#include "base/failure.h"

/* These two work while a server runs on the directory. */
bool tool_check(const char *directory, struct failure *failure);
bool tool_backup(const char *directory, const char *target, struct failure *failure);

bool tool_salvage(const char *directory, const char *target, struct failure *failure);
