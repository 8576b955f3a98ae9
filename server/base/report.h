/* What the server tells its operator: one line for each event. Any thread may report. */
#pragma once

#include "base/failure.h"

enum report_level {
    REPORT_DEBUG,
    REPORT_VERBOSE,
    REPORT_NOTICE,
    REPORT_WARNING
};

/*
 * Appends to the file from now on. Until then, and for an empty path, to standard error. The first
 * call comes before any thread starts. A later one that fails leaves the present file in use.
 */
bool report_open(const char *path, struct failure *failure);

void report_set_level(enum report_level level);

/* Pass text from clients through printable(). */
__attribute__((format(printf, 2, 3))) void report(enum report_level level, const char *format, ...);
