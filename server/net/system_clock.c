#include "net/system_clock.h"

#include <glib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <time.h>
#include <xxhash.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return SECONDS(time.tv_sec) + time.tv_nsec / 1000;
}

int64_t system_clock_uptime_us(void)
{
    return read_us(CLOCK_BOOTTIME);
}

struct wall system_clock_wall(void)
{
    return (struct wall){read_us(CLOCK_REALTIME)};
}

uint64_t system_clock_boot_id(void)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &text, NULL, NULL))
        return 0;
    return XXH3_64bits(text, strlen(text));
}

int system_clock_watch(void)
{
    int descriptor = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);

    if (descriptor >= 0)
        system_clock_rearm(descriptor);
    return descriptor;
}

void system_clock_rearm(int descriptor)
{
    /* A timer that never fires, but that the kernel cancels when the clock is set. */
    struct itimerspec never = {.it_value = {.tv_sec = LAST_WALL_US / SECONDS(1)}};

    timerfd_settime(descriptor, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}
