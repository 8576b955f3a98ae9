/* The options that say which server to use, and the connection that they make. */
#pragma once

#include "base/errors.h"

extern const GOptionEntry connect_options[];

/* Whether the argument is one of those options, with its value as the next argument. */
bool connect_is_option(const char *argument);

/*
 * Reads those options ahead of the others, which may have to be asked of the server, and erases the
 * password from what ps shows to everyone.
 */
void connect_read_options(int count, char **arguments);

/*
 * Connects in this subcommand's name, with the library's option `retry_ms`. `*client` must be
 * closed. DELAYQ_E_INVALID is bad usage.
 */
delayq_status connect_client(const char *subcommand, int64_t retry_ms, delayq_client **client);

/* Says why that failed. */
enum exit_code connect_complain(const delayq_client *client, delayq_status status);
