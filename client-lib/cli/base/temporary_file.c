#include "base/temporary_file.h"

#include <errno.h>
#include <unistd.h>

FILE *temporary_file_open(void)
{
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp(NULL, &path, NULL);

    if (descriptor < 0)
        return NULL;
    unlink(path);
    return fdopen(descriptor, "w+");
}

enum exit_code temporary_file_complain(const char *action)
{
    return complain(EXIT_REFUSED, "cannot %s in %s: %s; TMPDIR chooses another place", action,
                    g_get_tmp_dir(), g_strerror(errno));
}
