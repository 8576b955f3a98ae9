#include "worker/stream.h"

#include "worker/log.h"

#include <glib-unix.h>

enum {
    LINE_BYTES = 16384 /* a labelled line is broken once it is this long */
};

struct follower {
    struct stream *stream;
    int pipe;
};

static int followers;

struct stream *stream_new(int descriptor, const char *label)
{
    struct stream *stream = g_new(struct stream, 1);

    *stream = (struct stream){descriptor, g_strdup(label), g_string_new(""), g_string_new("")};
    return stream;
}

void stream_free(struct stream *stream)
{
    g_free(stream->label);
    g_string_free(stream->line, true);
    g_string_free(stream->tail, true);
    g_free(stream);
}

/* Lines go to the log whole, so that those of jobs which run at once do not mix. */
static void add_labelled(struct stream *stream, const char *data, size_t size)
{
    g_autoptr(GString) lines = g_string_new("");

    for (const char *end = data + size; data < end;) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));

        g_string_append_len(stream->line, data, (newline ? newline : end) - data);
        data = newline ? newline + 1 : end;
        if (newline || stream->line->len >= LINE_BYTES) {
            g_string_append(lines, stream->label);
            g_string_append_len(lines, stream->line->str, (gssize)stream->line->len);
            g_string_append_c(lines, '\n');
            g_string_truncate(stream->line, 0);
        }
    }
    if (lines->len > 0)
        log_write(stream->descriptor, lines->str, lines->len);
}

void stream_add(struct stream *stream, const char *data, size_t size)
{
    if (stream->label)
        add_labelled(stream, data, size);
    else
        log_write(stream->descriptor, data, size);
    g_string_append_len(stream->tail, data, (gssize)size);
    g_string_erase(stream->tail, 0, MAX((gssize)stream->tail->len - STREAM_TAIL_BYTES, 0));
}

void stream_end_line(struct stream *stream)
{
    const GString *tail = stream->tail;

    if (stream->line->len > 0)
        add_labelled(stream, "\n", 1);
    else if (!stream->label && stream->descriptor == STDERR_FILENO && tail->len > 0 &&
             tail->str[tail->len - 1] != '\n')
        log_write(STDERR_FILENO, "\n", 1);
}

static void end_follower(struct follower *follower)
{
    stream_end_line(follower->stream);
    stream_free(follower->stream);
    close(follower->pipe);
    g_free(follower);
    g_atomic_int_add(&followers, -1);
}

static void *follow(void *argument)
{
    struct follower *follower = argument;
    char piece[4096];

    g_unix_set_fd_nonblocking(follower->pipe, false, NULL);
    for (ssize_t size; (size = read(follower->pipe, piece, sizeof piece)) > 0;)
        stream_add(follower->stream, piece, (size_t)size);
    end_follower(follower);
    return NULL;
}

void stream_follow(const struct stream *stream, int pipe)
{
    struct follower *follower = g_new(struct follower, 1);

    *follower = (struct follower){stream_new(stream->descriptor, stream->label), pipe};

    GThread *thread = g_atomic_int_add(&followers, 1) < STREAMS_FOLLOWED_MOST
                          ? g_thread_try_new("follower", follow, follower, NULL)
                          : NULL;

    if (thread) {
        g_thread_unref(thread);
        return;
    }
    log_line("too much runs in the background; what this job left there gets SIGPIPE if it writes");
    end_follower(follower);
}
