/* How far a long export, import or wait has got. */
#pragma once

#include "base/prelude.h"

/* Rewrites one line on standard error a few times a second, if that is a terminal. */
void progress_show(const char *verb, int64_t jobs);

/* Likewise at each call: a bar, unless `share` is below 0, and what fits of the text. */
void progress_show_bar(double share, const char *text);
void progress_end(void);
