#include "worker/log.h"

#include <unistd.h>

enum {
    BACKLOG_BYTES = 4 * 1024 * 1024
};

static struct relay {
    GAsyncQueue *pieces; /* of GBytes */
    int backlog_bytes;
} relays[STDERR_FILENO + 1];

static void *pass_on(void *argument)
{
    struct relay *relay = argument;

    for (;;) {
        g_autoptr(GBytes) piece = g_async_queue_pop(relay->pieces);
        size_t size;
        const char *data = g_bytes_get_data(piece, &size);

        for (ssize_t written = 0, done = 0; written >= 0 && (size_t)done < size; done += written)
            written = write((int)(relay - relays), data + done, size - (size_t)done);
        g_atomic_int_add(&relay->backlog_bytes, -(int)size);
    }
    return NULL;
}

void log_start(void)
{
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        relays[descriptor].pieces = g_async_queue_new();
        g_thread_unref(g_thread_new("relay", pass_on, &relays[descriptor]));
    }
}

void log_write(int descriptor, const char *data, size_t size)
{
    struct relay *relay = &relays[descriptor];

    if (g_atomic_int_get(&relay->backlog_bytes) > BACKLOG_BYTES)
        return;
    g_atomic_int_add(&relay->backlog_bytes, (int)size);
    g_async_queue_push(relay->pieces, g_bytes_new(data, size));
}

void log_line(const char *format, ...)
{
    g_autoptr(GString) line = g_string_new("delayq: ");
    va_list arguments;

    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);
    g_string_append_c(line, '\n');
    log_write(STDERR_FILENO, line->str, line->len);
}

void log_drain(void)
{
    for (int ms = 0; ms < 1000 && (g_atomic_int_get(&relays[STDOUT_FILENO].backlog_bytes) ||
                                   g_atomic_int_get(&relays[STDERR_FILENO].backlog_bytes));
         ms++)
        g_usleep(1000);
}
