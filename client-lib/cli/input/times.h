/* Times and durations as people write them, put into the server's spelling. */
#pragma once

#include "base/prelude.h"

/*
 * The value to send for an option or a field of this name, to be freed. What is no time or
 * duration, or is not understood, comes back unchanged for the server to judge. NULL for a value
 * that must not be sent, with a `*problem` that follows the name in a sentence and is to be freed.
 */
char *times_respell(const char *name, const char *text, char **problem);

/*
 * For a respelled time that has no offset, that time in the local zone with its offset, to be
 * freed. NULL for all else.
 */
char *times_make_local(const char *name, const char *spelled);

/* Whether the option or field takes a time, a duration or a rate. */
bool times_apply_to(const char *name);

/* Reads a duration above zero. */
bool times_read_duration(const char *text, int64_t *ms);
