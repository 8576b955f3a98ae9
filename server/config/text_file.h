/* The small text files that an operator writes, as editors save them. */
#pragma once

#include "base/bytes.h"
#include "base/failure.h"

/* All its text, to be freed; or NULL. `what` is as in "cannot read the WHAT". */
char *text_file_read(const char *path, const char *what, struct failure *failure);

typedef bool text_line_fn(void *context, struct bytes line, struct failure *failure);

/* Gives each line that is not blank or a comment, trimmed. A failure gets its place in front. */
bool text_file_each_line(const char *path, const char *text, text_line_fn *read, void *context,
                         struct failure *failure);
