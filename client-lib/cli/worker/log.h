/*
 * Passes text on to standard output or error from threads of its own, so that a log which nobody
 * reads holds up no job and no timeout. Past a backlog of 4 MiB, text is dropped.
 */
#pragma once

#include "base/prelude.h"

void log_start(void);
void log_write(int descriptor, const char *data, size_t size);

/* A line on standard error, as from complain. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Waits up to a second for the backlog to go. */
void log_drain(void);
