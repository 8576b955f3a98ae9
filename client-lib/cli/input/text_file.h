/* Reads a file, or standard input, by lines, however an editor has saved it. */
#pragma once

#include "base/errors.h"

struct text_file {
    const char *path;
    FILE *stream;
    size_t capacity;
    char *buffer;
    const char *line; /* in UTF-8, without a byte order mark or a line ending */
    size_t size;
    int64_t number; /* from 1 */
};

/* A path that is NULL or "-" is standard input. Complains if it fails. */
enum exit_code text_file_open(struct text_file *file, const char *path);
bool text_file_next(struct text_file *file);

/* Complains if some of it could not be read. */
enum exit_code text_file_close(struct text_file *file);
