/* A command's standard output or error, on its way to the worker's own. */
#pragma once

#include "base/prelude.h"

enum {
    STREAM_TAIL_BYTES = 4000,
    STREAMS_FOLLOWED_MOST = 512
};

struct stream {
    int descriptor; /* the worker's */
    char *label;    /* stands before each line; NULL to pass the bytes on as they are */
    GString *line;  /* the start of a labelled line that has not ended yet */
    GString *tail;  /* the last STREAM_TAIL_BYTES */
};

struct stream *stream_new(int descriptor, const char *label);
void stream_free(struct stream *stream);

void stream_add(struct stream *stream, const char *data, size_t size);

/* Ends an unfinished line, so that what the worker writes next starts one. */
void stream_end_line(struct stream *stream);

/*
 * Takes over a pipe that something in the background still writes to, which would die of SIGPIPE if
 * it were closed. A thread passes the rest on in the manner of `stream`.
 */
void stream_follow(const struct stream *stream, int pipe);
