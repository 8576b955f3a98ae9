/* Cron expressions and their slots. Every search is bounded. A NULL zone is UTC. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"
#include "cron/zone.h"

enum {
    CRON_TEXT_MAX_BYTES = 1024
};

struct cron;

/* NULL for a bad expression, with a failure that names the field or says that it never matches. */
struct cron *cron_new(struct bytes text, struct failure *failure);
void cron_free(struct cron *cron);

/* Whether the text has a form that the first release refuses: a range that wraps, L-3, 15W or LW.
 */
bool cron_is_extended(const struct cron *cron);

/*
 * The text without a leading CRON_TZ=zone or TZ=zone, which cron_new does not read. The name, which
 * may be empty, loses its quotes. With no such prefix it is absent, and the text is as it was.
 */
struct bytes cron_split_zone(struct bytes text, struct bytes *zone_name);

/* The first slot later than `after`, or NEVER_US if there is none by LAST_WALL_US. */
struct wall cron_next(const struct cron *cron, const struct zone *zone, struct wall after);

/*
 * How many slots are later than `after` and no later than `until`; if any, `last` gets the latest.
 * Its cost follows the number of months between the two, not the number of slots.
 */
int64_t cron_count(const struct cron *cron, const struct zone *zone, struct wall after,
                   struct wall until, struct wall *last);

/* Whether the two mean the same, however they were spelled. */
bool cron_equal(const struct cron *a, const struct cron *b);
