/* Tables for a terminal. */
#pragma once

#include "base/prelude.h"

/* Prints the cells, which run row by row, in aligned columns. */
void table_print(const GPtrArray *cells, size_t columns);
