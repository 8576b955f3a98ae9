/*
 * Linked into a server in the place of libc's. A sync hangs while the file $STAND_IN_HANG exists,
 * and takes at least $STAND_IN_SYNC_US.
 */
#include <glib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fildes)
{
    const char *path = g_getenv("STAND_IN_HANG");
    const char *least = g_getenv("STAND_IN_SYNC_US");
    int64_t end_us = g_get_monotonic_time() + (least ? g_ascii_strtoll(least, NULL, 10) : 0);

    while (path && g_file_test(path, G_FILE_TEST_EXISTS))
        g_usleep(5000);

    int result = (int)syscall(SYS_fdatasync, fildes);
    int64_t left_us = end_us - g_get_monotonic_time();

    if (result == 0 && left_us > 0)
        g_usleep((gulong)left_us);
    return result;
}
