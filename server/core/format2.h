/* Records in format 2: each has a length, a few fixed parts, and then tagged fields. */
#pragma once

#include "core/record.h"

/* A record whose first byte is lower is of format 1. */
enum {
    FORMAT2_FIRST_HEAD = 8
};

enum decoding {
    DECODED,
    DECODED_SKIPPED, /* unknown, and of a kind that may be skipped */
    DECODED_NEWER,   /* it has something unknown that may not be */
    DECODED_BAD
};

extern const struct field sweep_fields[], history_fields[], family_fields[];

void format2_encode(struct buffer *out, const struct record *record);

/*
 * Texts stay in the decoder's bytes. As with format1_decode, `space->job.schedule` must be NULL
 * before and released after, whatever the result. The last two results set the failure.
 */
enum decoding format2_decode(struct decoder *in, struct zones *zones, struct record *record,
                             struct record_space *space, struct failure *failure);
