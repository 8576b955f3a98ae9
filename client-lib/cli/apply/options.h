/*
 * The options of a schedule, or the settings of a queue, as a JSON object of strings in the
 * spelling of ENQUEUE and QSET. A flag that is set is "1". The strings may hold any bytes.
 */
#pragma once

#include "base/fields.h"
#include "base/json.h"

/* Absent if there is no such option. */
delayq_bytes options_get(const json_t *options, const char *name);
void options_put(json_t *options, const char *name, delayq_bytes value);

/* A map of the server's in that form, without its nulls. */
json_t *options_of_reply(const delayq_reply *map);

/* Those of a map's fields that are options, from under a prefix such as "own-". */
json_t *options_in_map(const json_t *map, const char *prefix, const struct fields *fields);

/* A job's payload and options: those that wait for its delivery to end, if there are such. */
json_t *options_of_job(const json_t *map, const struct fields *fields);

bool options_are_periodic(const json_t *options);

/* Copies in which what means the same is equal. A time without an offset is left as it is. */
json_t *options_normalise(const json_t *options, const struct fields *fields);
json_t *options_normalise_job(const json_t *options, const struct fields *fields);

/* Unix milliseconds, or a time with an offset. False for all else, and for NULL. */
bool options_read_time(const char *text, int64_t *time_ms);

/* As in a normalised copy. */
void options_put_time(json_t *options, const char *name, int64_t time_ms);
