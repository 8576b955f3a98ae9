/* Time zones, from the system's tzdata. Only finding and retrying touch the file system. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"

struct zone;

/* The zones that have been asked for, each loaded once. They live as long as the set does. */
struct zones;

struct zones *zones_new(void);
void zones_free(struct zones *zones);

/* An IANA name, never a path. NULL, with a failure that says "unknown time zone", for all else. */
const struct zone *zone_find(struct zones *zones, struct bytes name, struct failure *failure);

/*
 * For a name from the log. It never fails: a zone that cannot be loaded is "missing". It computes
 * as UTC, and zone_find refuses it, until zones_retry brings it back under the same address.
 */
const struct zone *zone_find_stored(struct zones *zones, struct bytes name);

/* False for NULL. */
bool zone_is_missing(const struct zone *zone);
size_t zones_missing(const struct zones *zones);

/* Tries again to load the missing zones. True if any came back. */
bool zones_retry(struct zones *zones);

/* The name as tzdata spells it, also for a link. Two spellings of one name give the same zone. */
const char *zone_name(const struct zone *zone);

/*
 * When the zone's clocks read `local_us`: the end of the gap for a reading that is skipped, and
 * the first time for one that repeats. A NULL zone is UTC.
 */
struct wall zone_resolve(const struct zone *zone, int64_t local_us);

/* How many seconds the zone's clocks are ahead of UTC at a Unix time. */
int64_t zone_offset_s(const struct zone *zone, int64_t time_s);

/* The first change of offset after `from_s` and up to `to_s`, or else `to_s` + 1. */
int64_t zone_next_change_s(const struct zone *zone, int64_t from_s, int64_t to_s);

/* The first time after `from_s` at which the clocks skip a whole day, or INT64_MAX. */
int64_t zone_next_skipped_day_s(const struct zone *zone, int64_t from_s);
