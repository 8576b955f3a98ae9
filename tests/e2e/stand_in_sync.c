/* Linked into a server in the place of libc's. A sync hangs while the file $STAND_IN_HANG exists.
 */
#include <glib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fildes)
{
    const char *path = g_getenv("STAND_IN_HANG");

    while (path && g_file_test(path, G_FILE_TEST_EXISTS))
        g_usleep(5000);
    return (int)syscall(SYS_fdatasync, fildes);
}
