/* Checks of options as they were typed, which GLib's parser does not make. */
#pragma once

#include "base/errors.h"

/*
 * Refuses an option that is given a value twice, and warns of a name that looks escaped.
 * `tables` holds the subcommand's arrays of GOptionEntry.
 */
enum exit_code given_options_check(const char *subcommand, const GPtrArray *tables, int count,
                                   char *const *arguments);
