/* The scratch file on a real disk. Until it is first written to, there is no file and no thread. */
#pragma once

#include "base/failure.h"
#include "scratch/scratch.h"

struct scratch *scratch_file_new(const char *directory, struct failure *failure);

/* Makes the file now, so that a bad directory shows at start-up. Call before any transfer. */
bool scratch_file_open(struct scratch *scratch, struct failure *failure);

/* It must have been stopped, and its transfers collected. */
void scratch_file_free(struct scratch *scratch);
