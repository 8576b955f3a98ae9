#include "base/process.h"

#include "base/clock.h"

#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

static int64_t resident_pages(void)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents("/proc/self/statm", &text, NULL, NULL))
        return 0;
    return g_ascii_strtoll(text + strcspn(text, " "), NULL, 10);
}

struct process_usage process_usage(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return (struct process_usage){getpid(), resident_pages() * sysconf(_SC_PAGESIZE),
                                  SECONDS(usage.ru_utime.tv_sec) + usage.ru_utime.tv_usec,
                                  SECONDS(usage.ru_stime.tv_sec) + usage.ru_stime.tv_usec};
}
