#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

delayq_status fail(struct error *error, delayq_status status, const char *format, ...)
{
    struct error formatted; /* an argument may be the old text */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(formatted.text, sizeof formatted.text, format, arguments);
    va_end(arguments);
    *error = formatted;
    return status;
}

delayq_status fail_for_memory(struct error *error)
{
    return fail(error, DELAYQ_E_MEMORY, "out of memory");
}

void fail_for_errno(struct error *error, int number)
{
    char text[128];

    fail(error, DELAYQ_E_CONNECTION, "%s",
         number ? strerror_r(number, text, sizeof text) : "Server closed the connection");
}
