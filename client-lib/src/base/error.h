/* The text of an error, which goes with its status. */
#pragma once

#include <delayq.h>

struct error {
    char text[512];
};

/* Returns `status`. */
__attribute__((format(printf, 3, 4))) delayq_status fail(struct error *error, delayq_status status,
                                                         const char *format, ...);
delayq_status fail_for_memory(struct error *error);

/* Says why a socket has failed. 0 stands for the end of its input. */
void fail_for_errno(struct error *error, int number);
