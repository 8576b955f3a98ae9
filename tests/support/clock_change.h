/* Random changes of the clocks, by the C library's own reading of the zones. */
#pragma once

#include <glib.h>
#include <time.h>

struct clock_change {
    char zone[64];
    time_t day; /* the start of a day in UTC, in the course of which the clocks change */
};

/* In any zone of the system's tzdata, from 2012 to 2100. Leaves TZ set to that zone. */
struct clock_change clock_change_pick(GRand *random);
