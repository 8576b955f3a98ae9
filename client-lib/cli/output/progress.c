#include "output/progress.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BAR_CELLS = 24
};

static int64_t progress_shown_us;

void progress_show(const char *verb, int64_t jobs)
{
    if (g_get_monotonic_time() - progress_shown_us < G_USEC_PER_SEC / 5 || !isatty(STDERR_FILENO))
        return;
    progress_shown_us = g_get_monotonic_time();
    fprintf(stderr, "\r%s: %" PRId64 " jobs", verb, jobs);
}

void progress_show_bar(double share, const char *text)
{
    struct winsize window;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;

    g_autoptr(GString) line = g_string_new("");
    const char *end;

    for (int cell = 1; share >= 0 && cell <= BAR_CELLS; cell++)
        g_string_append_c(line, cell <= share * BAR_CELLS ? '#' : '.');
    if (share >= 0)
        g_string_append(g_string_prepend_c(line, '['), "] ");
    end = g_string_append(line, text)->str;

    /* A line that wraps could not be written over. */
    for (int room = window.ws_col ? window.ws_col : 80; *end && room > 2;
         end = g_utf8_next_char(end))
        room -= g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1;
    progress_shown_us = g_get_monotonic_time();
    fprintf(stderr, "\r%.*s\033[K", (int)(end - line->str), line->str);
}

void progress_end(void)
{
    if (progress_shown_us)
        fputs("\r\033[K", stderr);
    progress_shown_us = 0;
}
