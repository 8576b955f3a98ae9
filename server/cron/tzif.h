/*
 * A zone's offsets from UTC at all times, read from a file in the format TZif (RFC 9636).
 * GTimeZone cannot serve: it misreads the rule that ends the file, for Ireland among others.
 */
#pragma once

#include "base/bytes.h"

struct tzif;

/* NULL if the file is damaged. Every offset is less than a day. */
struct tzif *tzif_new(struct bytes file);
void tzif_free(struct tzif *tzif);

int64_t tzif_offset_s(const struct tzif *tzif, int64_t time_s);

/* The first time after `time_s` at which the offset changes, or INT64_MAX. */
int64_t tzif_next_change_s(const struct tzif *tzif, int64_t time_s);

/* The same, among the listed changes that put the clocks forward by a day or more. */
int64_t tzif_next_skipped_day_s(const struct tzif *tzif, int64_t time_s);
