#include "base/buffer.h"

#include <glib.h>
#include <stdarg.h>

enum {
    SMALLEST_BYTES = 256
};

void buffer_fini(struct buffer *buffer)
{
    g_free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t more)
{
    size_t doubled = MAX(2 * buffer->capacity, SMALLEST_BYTES);

    buffer->capacity = MAX(buffer->size + more, doubled);
    buffer->data = g_realloc(buffer->data, buffer->capacity);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    buffer_append(buffer, text, strlen(text));
    g_free(text);
}

void buffer_drop(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (size > 0 && buffer->size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

size_t buffer_drop_if_most(struct buffer *buffer, size_t size)
{
    size = size > buffer->size / 2 ? size : 0;
    buffer_drop(buffer, size);
    return size;
}

void buffer_clear(struct buffer *buffer, size_t keep_bytes)
{
    if (buffer->capacity > keep_bytes)
        buffer_fini(buffer);
    buffer->size = 0;
}
