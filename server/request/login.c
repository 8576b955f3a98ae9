#include "request/login.h"

#include <glib.h>

/* Digests are of one length and say nothing of a prefix, so the time taken gives nothing away. */
static bool is_password(const char *password, struct bytes offered)
{
    g_autofree char *wanted = g_compute_checksum_for_string(G_CHECKSUM_SHA256, password, -1);
    g_autofree char *given =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)offered.data, offered.size);
    volatile unsigned difference = 0;

    for (size_t i = 0; wanted[i]; i++)
        difference |= (unsigned char)(wanted[i] ^ given[i]);
    return difference == 0;
}

bool login_is_good(const struct settings *settings, struct bytes user, struct bytes password)
{
    return bytes_equal(user, bytes_of(DEFAULT_USER)) &&
           (!settings->requirepass[0] || is_password(settings->requirepass, password));
}
