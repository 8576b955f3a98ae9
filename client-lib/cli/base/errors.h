/* Exit codes, and messages on standard error. */
#pragma once

#include "base/prelude.h"

enum exit_code {
    EXIT_OK,
    EXIT_REFUSED, /* by the server, or some input was bad */
    EXIT_USAGE,
    EXIT_UNREACHABLE,
    EXIT_NOTHING, /* no such job, or the id is taken */

    /* The outcomes of a wait. */
    EXIT_DEAD,
    EXIT_EXPIRED,
    EXIT_CANCELLED,
    EXIT_TIMEOUT,
    EXIT_HELD,
    EXIT_GONE
};

/* Writes a line to standard error, and returns the code. */
__attribute__((format(printf, 2, 3))) enum exit_code complain(enum exit_code code,
                                                              const char *format, ...);

/* Says why the client's call failed. */
enum exit_code complain_of(const delayq_client *client, delayq_status status);
