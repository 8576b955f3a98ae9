/* A machine for a test in which nothing may go wrong with it. */
#pragma once

#include "support/machine.h"

/* As machine_say, in the first session. Fails the test if there is no reply. */
__attribute__((format(printf, 2, 3))) const char *ask(struct machine *machine, const char *format,
                                                      ...);

/* Starts it. One that is running first commits what it has, and is killed. */
void restart(struct machine *machine);
