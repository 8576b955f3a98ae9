/* Times in commands: those without an offset are read in the zone that TZ gives. */
#pragma once

#include "request/call.h"

/*
 * Finds the zone in argument `tz`, if that is given, and turns the local times among the arguments
 * in `times`, a set of bits, into Unix time. A zone that nothing uses is an error, unless `needed`.
 */
bool times_resolve(struct call *call, size_t tz, uint64_t times, bool needed,
                   const struct zone **zone);

/* When a job is due, by whichever of the arguments is given. With neither, now. */
struct instant times_due(const struct call *call, size_t delay, size_t at);

/* Takes a zone off the front of the expression, and makes it the value of the argument `tz`. */
bool times_take_cron_zone(struct call *call, struct bytes *expression, size_t tz);
