#include "tools/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static int shown_percent = -1;

void progress_show(const char *verb, uint64_t done, uint64_t total)
{
    int percent = (int)(100 * MIN(done, total) / MAX(total, 1));

    if (percent != shown_percent && isatty(STDERR_FILENO))
        fprintf(stderr, "\r%s: %d%%", verb, percent);
    shown_percent = percent;
}

void progress_end(void)
{
    if (shown_percent >= 0 && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    shown_percent = -1;
}

struct time_text time_format(struct wall time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time.us / SECONDS(1));
    g_autofree char *text = date ? g_date_time_format(date, "%FT%T") : NULL;
    struct time_text result = {"an unknown time"};

    if (text && time.us >= 0)
        g_snprintf(result.text, sizeof result.text, "%s.%03dZ", text,
                   (int)(time.us / MILLISECONDS(1) % 1000));
    return result;
}

void print_contents(const struct core *core)
{
    const int64_t *jobs = core->jobs;

    printf("%" PRId64 " jobs in %zu queues: %" PRId64 " waiting, %" PRId64 " leased, %" PRId64
           " dead, %" PRId64 " done, %" PRId64 " expired\n",
           core_job_count(core), core->kept_queues, jobs[JOB_DELAYED] + jobs[JOB_READY],
           jobs[JOB_LEASED], jobs[JOB_DEAD], jobs[JOB_DONE], jobs[JOB_EXPIRED]);
}

void explain_newer_format(struct failure *failure)
{
    g_strlcat(failure->text, ". That is no damage: use the delayq-server that wrote it",
              sizeof failure->text);
}
