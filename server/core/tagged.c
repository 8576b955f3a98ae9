#include "core/tagged.h"

#include "core/rate.h"
#include "core/status.h"

/* A field starts with its key: the tag, and these below it. */
enum {
    KEY_MAY_SKIP = 1,
    KEY_IS_TEXT = 2,
    KEY_BITS = 2
};

void encode_instant(struct buffer *out, struct instant instant)
{
    encode_signed(out, 2 * instant.us + instant.clock);
}

struct instant decode_instant(struct decoder *in)
{
    int64_t number = decode_signed(in, -2 * TIME_BOUND_US, 2 * TIME_BOUND_US + 1);

    return (struct instant){floor_div(number, 2), number % 2 ? WALL : ELAPSED};
}

static void encode_field(struct buffer *out, const struct field *field, const void *base)
{
    encode_unsigned(out, (uint64_t)field->tag << KEY_BITS |
                             (field->kind == FIELD_TEXT ? KEY_IS_TEXT : 0) |
                             (field->flags & FIELD_MAY_SKIP ? KEY_MAY_SKIP : 0));
    if (field->kind == FIELD_TEXT)
        encode_bytes(out, field_text(field, base));
    else if (field->kind == FIELD_INSTANT)
        encode_instant(out, field_instant(field, base));
    else
        encode_signed(out, field_number(field, base));
}

/* Unrolled, so that a caller which is flattened gets straight code for its table. */
void tagged_encode(struct buffer *out, const struct field *table, const void *base)
{
#pragma GCC unroll 24
    for (size_t i = 0; i < FIELDS_MAX; i++) {
        if (!table[i].kind)
            break;
        if (!field_is_absent(&table[i], base))
            encode_field(out, &table[i], base);
    }
}

static int64_t decode_rate(struct decoder *in)
{
    int64_t rate =
        decode_signed(in, rate_of(1, MILLISECONDS(1)), rate_of(RATE_MAX, LONGEST_DURATION_US));

    in->bad |= rate_count(rate) == 0 || rate_count(rate) > RATE_MAX;
    return rate;
}

static int64_t decode_number(struct decoder *in, const struct field *field)
{
    switch (field->kind) {
    case FIELD_FLAG:
        return decode_signed(in, 0, 1);
    case FIELD_COUNTER:
        return decode_signed(in, 0, 2 * TIME_BOUND_US);
    case FIELD_ATTEMPTS:
        return decode_signed(in, field->least, UNLIMITED);
    case FIELD_CHOICE:
        return decode_signed(in, 0, g_strv_length((char **)field->choices) - 1);
    case FIELD_RATE:
        return decode_rate(in);
    case FIELD_DURATION:
        return decode_signed(in, field->least, LONGEST_DURATION_US);
    case FIELD_TIME:
        return decode_signed(in, -TIME_BOUND_US, TIME_BOUND_US);
    default:
        return decode_signed(in, field->least, field->most);
    }
}

static void decode_field(struct decoder *in, uint64_t key, const struct field *field, void *base)
{
    in->bad |= (field->kind == FIELD_TEXT) != ((key & KEY_IS_TEXT) != 0);
    if (field->kind == FIELD_TEXT)
        field_set_text(field, base, decode_bytes(in, (size_t)field->most));
    else if (field->kind == FIELD_INSTANT)
        field_set_instant(field, base, decode_instant(in));
    else
        field_set_number(field, base, decode_number(in, field));
}

/* A place among the rows of all the parts. */
struct row {
    struct tagged_part *part;
    const struct field *field;
};

/* Leaves the row where the tag is, if that is at or after where it was. */
static bool find_from(struct row *row, const struct tagged_part *end, uint64_t tag)
{
    while (!row->field->kind || row->field->tag != tag) {
        if (row->field->kind)
            row->field++;
        else if (row->part + 1 < end)
            row->field = (++row->part)->table;
        else
            return false;
    }
    return true;
}

/* Fields are written in the order of the rows, so the search goes on from the last one. */
uint64_t tagged_decode(struct decoder *in, struct tagged_part *parts, size_t count)
{
    const struct row first = {parts, parts->table};
    struct row row = first;

    while (in->rest.size > 0 && !in->bad) {
        uint64_t key = decode_unsigned(in, UINT64_MAX);
        uint64_t tag = key >> KEY_BITS;

        in->bad |= tag == 0;
        if (!find_from(&row, parts + count, tag))
            row = first;
        if (find_from(&row, parts + count, tag)) {
            decode_field(in, key, row.field, row.part->base);
            row.part->found = true;
        } else if (!(key & KEY_MAY_SKIP)) {
            return tag;
        } else if (key & KEY_IS_TEXT) {
            decode_bytes(in, SIZE_MAX);
        } else {
            decode_unsigned(in, UINT64_MAX);
        }
    }
    return 0;
}
