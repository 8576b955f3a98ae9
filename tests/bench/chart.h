/* Draws lateness by percentile, as SVG. */
#pragma once

#include <stddef.h>

struct curve {
    const char *name;
    const double *late_ms; /* ascending */
    size_t count;
};

void chart_write(const char *path, const struct curve *curves, size_t count);
