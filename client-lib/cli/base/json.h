/* JSON in and out. A text that is not UTF-8 goes in base64, under its name with this suffix. */
#pragma once

#include "base/prelude.h"

#include <jansson.h>

#define BASE64_SUFFIX "_base64"
#define JSON_SPACE " \t\r\n"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

void json_put_bytes(json_t *object, const char *name, delayq_bytes bytes);
void json_put_reply(json_t *object, const char *name, const delayq_reply *value);

/* Adds a map's fields to the object, and returns it. */
json_t *json_put_map(json_t *object, const delayq_reply *map, bool nulls);

/*
 * Reads a line that ends in a zero. If the field `verbatim`, in any case, is an object or an array,
 * it becomes a string of just what was written, so that no number in it is rounded.
 */
json_t *json_read_line(const char *text, size_t size, const char *verbatim, json_error_t *error);

/* Writes the value on one line, and releases it. */
void json_write_line(json_t *value, FILE *stream);
