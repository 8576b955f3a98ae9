/* Says why a command failed: the cause, and then the end of what it wrote. */
#pragma once

#include "worker/child_process.h"

/*
 * Each is to be freed. With `both_streams` the end of standard output stands before that of
 * standard error. Without, it is used only if standard error is blank.
 */
GString *error_text(const struct child_end *end, bool both_streams);

/* As that, but with the end within what a history keeps of an error, however long the text is. */
GString *error_text_for_server(const struct child_end *end, bool both_streams);
