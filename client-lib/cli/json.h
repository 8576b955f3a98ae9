/* Replies as JSON. A text that is not UTF-8 goes in base64, under its name with this suffix. */
#pragma once

#include "cli.h"

#include <jansson.h>

#define BASE64_SUFFIX "_base64"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

void json_put_bytes(json_t *object, const char *name, delayq_bytes bytes);
void json_put_reply(json_t *object, const char *name, const delayq_reply *value);

/* Adds a map's fields to the object, and returns it. */
json_t *json_put_map(json_t *object, const delayq_reply *map, bool nulls);

/* Writes the value on one line, and releases it. */
void json_write_line(json_t *value, FILE *stream);
