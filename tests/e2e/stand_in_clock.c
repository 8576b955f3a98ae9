/*
 * Linked into a server in the place of net/system_clock.c. The wall clock is ahead of the real one
 * by the seconds in the file $STAND_IN_CLOCK/offset, and moving a new file there is a step. The
 * boot id is in $STAND_IN_CLOCK/boot.
 */
#include "net/system_clock.h"

#include <glib.h>
#include <sys/inotify.h>
#include <time.h>
#include <unistd.h>

static int64_t read_number(const char *name)
{
    g_autofree char *path = g_build_filename(g_getenv("STAND_IN_CLOCK"), name, NULL);
    g_autofree char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
}

static int64_t offset_us;

int64_t system_clock_uptime_us(void)
{
    struct timespec time;

    clock_gettime(CLOCK_BOOTTIME, &time);
    return SECONDS(time.tv_sec) + time.tv_nsec / 1000;
}

struct wall system_clock_wall(void)
{
    return (struct wall){g_get_real_time() + offset_us};
}

uint64_t system_clock_boot_id(void)
{
    return (uint64_t)read_number("boot") + 1;
}

int system_clock_watch(void)
{
    int descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    inotify_add_watch(descriptor, g_getenv("STAND_IN_CLOCK"), IN_MOVED_TO);
    system_clock_rearm(descriptor);
    return descriptor;
}

void system_clock_rearm(int descriptor)
{
    char events[4096];

    while (read(descriptor, events, sizeof events) > 0)
        continue;
    offset_us = SECONDS(read_number("offset"));
}
