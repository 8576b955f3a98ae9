/* Numbers and strings as they are stored: little-endian words, LEB128 and zigzag. */
#pragma once

#include "base/buffer.h"

#include <endian.h>

enum {
    VARINT_MAX_BYTES = 10
};

static inline void store_u32(char *at, uint32_t value)
{
    value = htole32(value);
    memcpy(at, &value, sizeof value);
}

static inline void store_u64(char *at, uint64_t value)
{
    value = htole64(value);
    memcpy(at, &value, sizeof value);
}

static inline uint32_t load_u32(const char *at)
{
    uint32_t value;

    memcpy(&value, at, sizeof value);
    return le32toh(value);
}

static inline uint64_t load_u64(const char *at)
{
    uint64_t value;

    memcpy(&value, at, sizeof value);
    return le64toh(value);
}

static inline void encode_unsigned(struct buffer *out, uint64_t value)
{
    char *start = buffer_reserve(out, VARINT_MAX_BYTES);
    char *at = start;

    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->size += (size_t)(at - start);
}

static inline void encode_signed(struct buffer *out, int64_t value)
{
    encode_unsigned(out, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

static inline void encode_bytes(struct buffer *out, struct bytes bytes)
{
    encode_unsigned(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

/* For a text whose length is known only once it is written: begin, write it, and end. */
struct length_mark {
    size_t start;
    size_t width; /* left for the length */
};

static inline size_t unsigned_width(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline struct length_mark encode_length_begin(struct buffer *out, size_t expected)
{
    struct length_mark mark = {out->size, unsigned_width(expected)};

    buffer_reserve(out, mark.width);
    out->size += mark.width;
    return mark;
}

/* A length that is shorter than expected is padded, and a longer one moves the text. */
static inline void encode_length_end(struct buffer *out, struct length_mark mark)
{
    size_t length = out->size - mark.start - mark.width;
    size_t width = MAX(unsigned_width(length), mark.width);

    if (width > mark.width) {
        buffer_reserve(out, width - mark.width);
        memmove(out->data + mark.start + width, out->data + mark.start + mark.width, length);
        out->size += width - mark.width;
    }
    for (size_t i = 0; i < width; i++, length >>= 7)
        out->data[mark.start + i] = (char)((length & 0x7f) | (i + 1 < width ? 0x80 : 0));
}

/* A read that runs off the end or out of range sets `bad` and gives a harmless value. */
struct decoder {
    struct bytes rest;
    bool bad;
};

static inline uint64_t decode_unsigned(struct decoder *in, uint64_t most)
{
    size_t size = MIN(in->rest.size, (size_t)VARINT_MAX_BYTES);
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)in->rest.data[i];

        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte >= 0x80)
            continue;
        if (value > most)
            break;
        in->rest = bytes_after(in->rest, i + 1);
        return value;
    }
    in->bad = true;
    return 0;
}

static inline int64_t decode_signed(struct decoder *in, int64_t least, int64_t most)
{
    uint64_t zigzag = decode_unsigned(in, UINT64_MAX);
    int64_t value = (int64_t)((zigzag >> 1) ^ (zigzag & 1 ? UINT64_MAX : 0));

    if (value >= least && value <= most)
        return value;
    in->bad = true;
    return least;
}

static inline struct bytes decode_bytes(struct decoder *in, size_t most)
{
    struct bytes bytes = {.size = decode_unsigned(in, most)};

    if (bytes.size > in->rest.size) {
        in->bad = true;
        bytes.size = 0;
    }
    bytes.data = in->rest.data;
    in->rest = bytes_after(in->rest, bytes.size);
    return bytes;
}
