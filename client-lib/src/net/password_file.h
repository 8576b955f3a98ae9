/* Reads a password from the first line of a file, however an editor has saved it. */
#pragma once

#include "base/error.h"

enum {
    PASSWORD_MAX_BYTES = 16 * 1024 /* as much as the server takes before a login */
};

/* The caller frees `*password`. A file that gives none is DELAYQ_E_AUTH. */
delayq_status password_file_read(const char *path, char **password, struct error *error);

/*
 * Sets `*lasting` to a path that still holds after a change of directory, or to NULL for a pipe,
 * which can be read only once. Links are left as they are, since secrets are rotated by them.
 */
delayq_status password_file_locate(const char *path, char **lasting, struct error *error);
