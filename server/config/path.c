#include "config/path.h"

#include "base/bytes.h"
#include "base/report.h"

#include <glib.h>
#include <pwd.h>

static const char *home_of(const char *user)
{
    if (!user[0])
        return g_get_home_dir();

    const struct passwd *entry = getpwnam(user);

    return entry ? entry->pw_dir : NULL;
}

char *path_expand(const char *path, struct failure *failure)
{
    if (path[0] != '~')
        return g_strdup(path);

    const struct printable shown = printable(bytes_of(path));

    /* Jobs may be stored there, and a server that looked elsewhere would start without them. */
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        report(REPORT_WARNING,
               "using ./%s, which exists in the working directory; move it away for ~ to mean a "
               "home directory",
               shown.text);
        return g_strconcat("./", path, NULL);
    }

    const char *rest = strchrnul(path, '/');
    g_autofree char *user = g_strndup(path + 1, (size_t)(rest - path) - 1);
    const char *home = home_of(user);

    if (home)
        return g_build_filename(home, rest, NULL);
    fail(failure, "'%s' is in the home of an unknown user; start with ~/ for your own home",
         shown.text);
    return NULL;
}
