#include "base/errors.h"

enum exit_code complain(enum exit_code code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    fprintf(stderr, "delayq: %s\n", text);
    return code;
}

enum exit_code complain_of(const delayq_client *client, delayq_status status)
{
    const char *error = delayq_error(client);
    bool unreachable = status == DELAYQ_E_CONNECTION || status == DELAYQ_E_UNKNOWN ||
                       (status == DELAYQ_E_AUTH && !g_str_has_prefix(error, "NOPERM "));

    if (status == DELAYQ_E_NOJOB)
        return complain(EXIT_NOTHING, "there is no such job in that queue");
    return complain(unreachable ? EXIT_UNREACHABLE : EXIT_REFUSED, "%s",
                    error + (g_str_has_prefix(error, "ERR ") ? 4 : 0));
}
