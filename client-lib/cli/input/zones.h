/* The names of time zones, as the server reads them, for where there is no server to ask. */
#pragma once

#include "base/prelude.h"

/* The name as this machine's tzdata spells it, or NULL if that has no such zone. */
const char *zone_find(const char *name);

/* NULL if this machine's zone has no such name, as with a rule like CET-1CEST. */
const char *zone_of_machine(void);

/*
 * The zone of a CRON_TZ= or TZ= in front of an expression, to be freed. NULL if there is none, and
 * for NULL. `rest`, if given, is then set to what follows the zone.
 */
char *zone_in_front(const char *cron, const char **rest);
