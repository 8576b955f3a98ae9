#include "worker/progress_lines.h"

#include "worker/log.h"

#define SAVE_EVERY_US (G_USEC_PER_SEC / 5)

static void complain_once(struct progress_lines *lines, const char *cause)
{
    if (!lines->has_complained)
        log_line("a job's progress was not saved: %s", cause);
    lines->has_complained = true;
}

static void end_line(struct progress_lines *lines)
{
    if (lines->partial_size > PROGRESS_MAX_BYTES) {
        complain_once(lines, "the line is over 4 KiB");
    } else {
        g_bytes_unref(lines->unsaved);
        lines->unsaved = g_bytes_new(lines->partial, lines->partial_size);
    }
    lines->partial_size = 0;
}

void progress_lines_add(struct progress_lines *lines, const char *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n')
            end_line(lines);
        else if (lines->partial_size++ < PROGRESS_MAX_BYTES)
            lines->partial[lines->partial_size - 1] = data[i];
    }
}

static void save(struct progress_lines *lines, delayq_run *run)
{
    size_t size;
    const char *data = g_bytes_get_data(lines->unsaved, &size);
    delayq_status status = delayq_run_save_progress(run, delayq_buf(size ? data : "", size));

    if (status < DELAYQ_OK)
        complain_once(lines, status == DELAYQ_E_CONNECTION ? "the server cannot be reached"
                                                           : "the server refused it");
    if (status != DELAYQ_E_CONNECTION)
        g_clear_pointer(&lines->unsaved, g_bytes_unref);
}

/* The command's output is not read during a save, so one that was slow is not soon repeated. */
void progress_lines_save(struct progress_lines *lines, delayq_run *run)
{
    int64_t start_us = g_get_monotonic_time();

    if (!lines->unsaved || start_us < lines->next_save_us)
        return;
    save(lines, run);

    int64_t end_us = g_get_monotonic_time();

    lines->next_save_us = end_us + MAX(SAVE_EVERY_US, end_us - start_us);
}

void progress_lines_finish(struct progress_lines *lines, delayq_run *run)
{
    if (lines->partial_size > 0)
        complain_once(lines, "the last line lacks its newline");
    if (lines->unsaved)
        save(lines, run);
    g_bytes_unref(lines->unsaved);
}
