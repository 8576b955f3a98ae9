/* Times and durations as people write them, put into the server's spelling. */
#pragma once

#include "base/fields.h"

/*
 * The value to send for a field of this kind, to be freed. What is no time or
 * duration, or is not understood, comes back unchanged for the server to judge. NULL for a value
 * that must not be sent, with a `*problem` that follows the name in a sentence and is to be freed.
 */
char *times_respell(enum field_kind kind, const char *text, char **problem);

/*
 * For a respelled time that has no offset, that time in the local zone with its offset, to be
 * freed. NULL for all else.
 */
char *times_make_local(enum field_kind kind, const char *spelled);

static inline bool times_apply_to(enum field_kind kind)
{
    return field_is_length(kind) || kind == FIELD_TIME || kind == FIELD_RATE;
}

/* Reads a duration above zero. */
bool times_read_duration(const char *text, int64_t *ms);

/* As that, for a flag's value, which is NULL if it was not given. Complains of a bad one. */
bool times_read_option(const char *name, const char *text, int64_t *ms);
