/* Splits a line into words as redis-cli does, for inline commands and the configuration file. */
#pragma once

#include "base/buffer.h"

enum word_result {
    WORD_FOUND,
    WORD_NONE,
    WORD_UNBALANCED /* a quote is not closed, or text follows it without a space */
};

/*
 * Appends the next word of `line` to `word` and moves `line` past it. In double quotes \n, \r, \t,
 * \a, \b and \xNN are escapes, and a backslash protects any other byte; in single quotes only \'.
 */
enum word_result word_read(struct bytes *line, struct buffer *word);
