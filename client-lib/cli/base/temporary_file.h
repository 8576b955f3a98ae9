/* A file in $TMPDIR that goes when it is closed. */
#pragma once

#include "base/errors.h"

/* NULL if it cannot be made. */
FILE *temporary_file_open(void);

/* Says by errno why this, such as "sort the jobs", could not be done there. */
enum exit_code temporary_file_complain(const char *action);
