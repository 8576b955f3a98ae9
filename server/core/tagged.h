/* Fields as they are stored: each that is not absent as its tag, and then a number or a text. */
#pragma once

#include "base/codec.h"
#include "core/field.h"

/* A table, and the struct that it describes. */
struct tagged_part {
    const struct field *table;
    void *base;
    bool found; /* set if any of its fields is read */
};

void tagged_encode(struct buffer *out, const struct field *table, const void *base);

/* Reads all that is left into the parts. Stops at a tag that it must know and does not, and returns
 * it; or else 0. */
uint64_t tagged_decode(struct decoder *in, struct tagged_part *parts, size_t count);

/* An instant as one number. It is not NEVER_US. */
void encode_instant(struct buffer *out, struct instant instant);
struct instant decode_instant(struct decoder *in);
