#include "base/failure.h"

#include <glib.h>
#include <stdarg.h>

bool fail(struct failure *failure, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_within(struct failure *failure, const char *format, ...)
{
    struct failure cause = *failure;
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    g_strlcat(failure->text, cause.text, sizeof failure->text);
    return false;
}
