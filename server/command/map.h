/* Writes a map pair by pair, or from a table of fields. */
#pragma once

#include "core/field.h"
#include "core/job.h"
#include "resp/reply.h"

struct map {
    struct reply *reply;
    struct now now;
    const char *prefix;   /* of each name; may be NULL */
    size_t excerpt_bytes; /* for map_put_excerpt */
    size_t mark;
    size_t pairs;
};

struct map map_begin(struct reply *reply, struct now now);
void map_end(struct map *map);

/* Each writes null for a value that does not apply, or is absent, NULL or NEVER_US. */
void map_put_bytes(struct map *map, const char *name, struct bytes bytes);
void map_put_text(struct map *map, const char *name, const char *text);
void map_put_number(struct map *map, const char *name, bool applies, int64_t number);
void map_put_wall(struct map *map, const char *name, bool applies, struct wall time);
void map_put_instant(struct map *map, const char *name, bool applies, struct instant instant);

/* Milliseconds, as a fraction of seconds. */
void map_put_seconds(struct map *map, const char *name, int64_t ms);

/* A longer text is cut, and then NAME-bytes gives its length. */
void map_put_excerpt(struct map *map, const char *name, struct bytes bytes);

/* Likewise. Null if the job is NULL. */
void map_put_payload(struct map *map, const struct job *job);

/* Null if `base` is NULL. */
void map_put_field(struct map *map, const struct field *field, const void *base);

/* All that have a name. `nulls` has a bit for each row that does not apply. */
void map_put_fields(struct map *map, const struct field *table, const void *base, uint64_t nulls);
