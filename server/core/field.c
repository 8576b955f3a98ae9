#include "core/field.h"

static const void *member(const struct field *field, const void *base)
{
    return (const char *)base + field->offset;
}

static void *member_to_set(const struct field *field, void *base)
{
    return (char *)base + field->offset;
}

int64_t field_number(const struct field *field, const void *base)
{
    if (field->size == sizeof(int64_t))
        return *(const int64_t *)member(field, base);
    if (field->size == sizeof(uint32_t))
        return *(const uint32_t *)member(field, base);
    return *(const bool *)member(field, base);
}

void field_set_number(const struct field *field, void *base, int64_t number)
{
    if (field->size == sizeof(int64_t))
        *(int64_t *)member_to_set(field, base) = number;
    else if (field->size == sizeof(uint32_t))
        *(uint32_t *)member_to_set(field, base) = (uint32_t)number;
    else
        *(bool *)member_to_set(field, base) = number;
}

struct instant field_instant(const struct field *field, const void *base)
{
    return *(const struct instant *)member(field, base);
}

void field_set_instant(const struct field *field, void *base, struct instant instant)
{
    *(struct instant *)member_to_set(field, base) = instant;
}

struct bytes field_text(const struct field *field, const void *base)
{
    return *(const struct bytes *)member(field, base);
}

void field_set_text(const struct field *field, void *base, struct bytes text)
{
    *(struct bytes *)member_to_set(field, base) = text;
}

bool field_is_absent(const struct field *field, const void *base)
{
    if (field->kind < FIELD_TIME)
        return field_number(field, base) == field->absent;
    if (field->kind == FIELD_TEXT)
        return !field_text(field, base).data;
    return *(const int64_t *)member(field, base) == NEVER_US;
}

bool fields_need_format_2(const struct field *table, const void *base)
{
    for (const struct field *field = table; field->kind; field++) {
        if (!(field->flags & (FIELD_IN_FORMAT_1 | FIELD_MAY_SKIP)) && !field_is_absent(field, base))
            return true;
    }
    return false;
}

const struct field *field_named(const struct field *table, struct bytes name)
{
    for (const struct field *field = table; field->kind; field++) {
        if (field->name && bytes_is_word(name, field->name))
            return field;
    }
    return NULL;
}
