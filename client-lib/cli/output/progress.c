#include "output/progress.h"

#include <inttypes.h>
#include <unistd.h>

static int64_t progress_shown_us;

void progress_show(const char *verb, int64_t jobs)
{
    if (g_get_monotonic_time() - progress_shown_us < G_USEC_PER_SEC / 5 || !isatty(STDERR_FILENO))
        return;
    progress_shown_us = g_get_monotonic_time();
    fprintf(stderr, "\r%s: %" PRId64 " jobs", verb, jobs);
}

void progress_end(void)
{
    if (progress_shown_us)
        fputs("\r\033[K", stderr);
    progress_shown_us = 0;
}
