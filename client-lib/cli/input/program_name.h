/* Finds the program that a line of shell is about, so that its job can be named after it. */
#pragma once

#include "base/prelude.h"

/*
 * To be freed. It looks past assignments, steps such as cd, and wrappers such as nice. It is never
 * taken from an assignment or a program's arguments, which may be secret. "job" if none is found.
 */
char *program_name(const char *line);
