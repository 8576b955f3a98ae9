/* The count of jobs that a long export or import has reached. */
#pragma once

#include "base/prelude.h"

/* Rewrites one line on standard error a few times a second, if that is a terminal. */
void progress_show(const char *verb, int64_t jobs);
void progress_end(void);
