/* Why something did not work, as one line for a person. It gains context on the way up. */
#pragma once

#include <stdbool.h>

struct failure {
    char text[640];
};

/* Both return false, so that a function can end with `return fail(...)`. */
__attribute__((format(printf, 2, 3))) bool fail(struct failure *failure, const char *format, ...);

/* Puts the formatted text, exactly, in front of what the failure says already. */
__attribute__((format(printf, 2, 3))) bool fail_within(struct failure *failure, const char *format,
                                                       ...);
