#include "base/report.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const char *const level_names[] = {"debug", "verbose", "notice", "warning"};

static FILE *file;
static _Atomic enum report_level least_level = REPORT_NOTICE;

bool report_open(const char *path, struct failure *failure)
{
    if (path[0] == '\0')
        return true;

    FILE *opened = fopen(path, "ae");

    if (!opened)
        return fail(failure, "cannot open the logfile %s: %s", path, strerror(errno));
    if (!file) {
        file = opened;
        return true;
    }

    /* Other threads may be writing, so the stream stays, and only the file behind it changes. */
    flockfile(file);
    dup3(fileno(opened), fileno(file), O_CLOEXEC);
    funlockfile(file);
    fclose(opened);
    return true;
}

void report_set_level(enum report_level level)
{
    least_level = level;
}

void report(enum report_level level, const char *format, ...)
{
    if (level < least_level)
        return;

    FILE *stream = file ? file : stderr;
    char text[1024];
    char date[32];
    struct timespec now;
    struct tm parts;
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    fprintf(stream, "%s.%03ldZ %s: %s\n", date, now.tv_nsec / 1000000, level_names[level],
            g_strdelimit(text, "\r\n", ' '));
    fflush(stream);
}
