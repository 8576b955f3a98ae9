/* A growing array of bytes. All zeroes is an empty buffer. */
#pragma once

#include "base/bytes.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

/* Frees the memory and leaves an empty buffer, ready for use. */
void buffer_fini(struct buffer *buffer);

void buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes and says where. The caller adds what it wrote to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (!buffer->data || buffer->capacity - buffer->size < more)
        buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);

/* Removes the first `size` bytes. */
void buffer_drop(struct buffer *buffer, size_t size);

/* Removes them only if they are over half, which keeps the cost linear. Returns how many went. */
size_t buffer_drop_if_most(struct buffer *buffer, size_t size);

/* Empties the buffer, and frees its memory if that has grown past `keep_bytes`. */
void buffer_clear(struct buffer *buffer, size_t keep_bytes);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data ? buffer->data : "", buffer->size};
}
