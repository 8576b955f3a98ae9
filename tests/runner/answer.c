#include "runner/answer.h"

#include "support/wire.h"

static void clear(void *pointer)
{
    struct answer *answer = pointer;

    g_free(answer->text);
    g_ptr_array_unref(answer->items);
}

struct answer *answer_ref(const struct answer *answer)
{
    return g_rc_box_acquire((struct answer *)answer);
}

void answer_unref(void *answer)
{
    if (answer)
        g_rc_box_release_full(answer, clear);
}

/* Takes text and the CRLF after it: `size` bytes, or with -1 up to the first CRLF. */
static char *read_text(struct line *line, int64_t size)
{
    struct buffer *received = &line->received;

    for (;;) {
        const char *end = memmem(buffer_bytes(received).data, received->size, "\r\n", 2);
        int64_t length = size >= 0 || !end ? size : end - received->data;

        if (length >= 0 && received->size >= (size_t)length + 2) {
            char *text = g_strndup(received->data, (size_t)length);

            buffer_drop(received, (size_t)length + 2);
            return text;
        }
        if (!wire_receive(line->socket, received))
            return NULL;
    }
}

static bool read_items(struct line *line, struct answer *answer, int64_t count)
{
    for (; count > 0; count--) {
        struct answer *item = answer_read(line);

        if (!item)
            return false;
        g_ptr_array_add(answer->items, item);
    }
    return true;
}

static bool read_rest(struct line *line, struct answer *answer, const char *header)
{
    int64_t number = g_ascii_strtoll(header + 1, NULL, 10);

    if (header[0] == '_' || (strchr("$*", header[0]) && number == -1)) {
        answer->type = ANSWER_NULL;
        return line->resp3 == (header[0] == '_');
    }
    if (strchr("*~%", header[0])) {
        answer->type = header[0] == '%' ? ANSWER_MAP : ANSWER_LIST;
        return read_items(line, answer, answer->type == ANSWER_MAP ? 2 * number : number);
    }
    answer->type = header[0] == ':'   ? ANSWER_INTEGER
                   : header[0] == '-' ? ANSWER_ERROR
                                      : ANSWER_TEXT;
    answer->text = strchr("$=", header[0]) ? read_text(line, number) : g_strdup(header + 1);
    return answer->text != NULL;
}

struct answer *answer_read(struct line *line)
{
    g_autofree char *header = read_text(line, -1);
    struct answer *answer = g_rc_box_new0(struct answer);

    answer->items = g_ptr_array_new_with_free_func(answer_unref);
    if (header && header[0] && read_rest(line, answer, header))
        return answer;
    answer_unref(answer);
    return NULL;
}

char *answer_show(const struct answer *answer)
{
    if (answer->type == ANSWER_NULL)
        return g_strdup("nil");
    if (answer->text)
        return g_strdup_printf(answer->type == ANSWER_TEXT    ? "\"%s\""
                               : answer->type == ANSWER_ERROR ? "-%s"
                                                              : "%s",
                               answer->text);

    GString *text = g_string_new(answer->type == ANSWER_MAP ? "{" : "[");

    for (size_t i = 0; i < answer->items->len; i++) {
        g_autofree char *item = answer_show(answer->items->pdata[i]);

        g_string_append_printf(text, "%s%s", i > 0 ? " " : "", item);
    }
    return g_string_free(g_string_append(text, answer->type == ANSWER_MAP ? "}" : "]"), false);
}
