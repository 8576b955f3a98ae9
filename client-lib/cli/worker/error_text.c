#include "worker/error_text.h"

#include "worker/stream.h"

enum {
    HISTORY_TEXT_BYTES = 1024,
    LONGER_END_BYTES = 3000 /* fits after that in the 4 KiB that the server keeps */
};

static delayq_bytes trimmed(const GString *text)
{
    size_t size = text->len;

    while (size > 0 && g_ascii_isspace(text->str[size - 1]))
        size--;
    return delayq_buf(text->str, size);
}

/* It does not start within a UTF-8 character. */
static void append_last(GString *text, delayq_bytes bytes, size_t count)
{
    const char *end = bytes.data + bytes.size;
    const char *start = end - count;

    for (int i = 0; i < 3 && start < end && (*start & 0xc0) == 0x80; i++)
        start++;
    g_string_append_len(text, start, end - start);
}

/* Either stream may hold the cause, so each can have half of the room. */
static void append_output(GString *text, const struct child_end *end, bool both_streams,
                          size_t room)
{
    delayq_bytes errors = trimmed(end->errors);
    delayq_bytes output = both_streams || !errors.size ? trimmed(end->last_output) : delayq_str("");
    bool has_both = errors.size > 0 && output.size > 0;

    room -= has_both;

    size_t of_errors = MIN(errors.size, room - MIN(output.size, room / 2));

    append_last(text, output, MIN(output.size, room - of_errors));
    g_string_append(text, has_both ? "\n" : "");
    append_last(text, errors, of_errors);
}

GString *error_text(const struct child_end *end, bool both_streams)
{
    GString *text = g_string_new("");

    append_output(text, end, both_streams, STREAM_TAIL_BYTES);
    return g_string_prepend(g_string_prepend(text, text->len > 0 ? ": " : ""), end->failure);
}

GString *error_text_for_server(const struct child_end *end, bool both_streams)
{
    GString *text = error_text(end, both_streams);

    if (text->len <= HISTORY_TEXT_BYTES)
        return text;
    g_string_printf(text, "%.*s: ...", HISTORY_TEXT_BYTES / 2, end->failure);
    append_output(text, end, both_streams, HISTORY_TEXT_BYTES - text->len);
    while (text->len < HISTORY_TEXT_BYTES)
        g_string_append_c(text, '\n');
    g_string_append(text, "\n\nThe same, from further back:\n");
    append_output(text, end, both_streams, LONGER_END_BYTES);
    return text;
}
