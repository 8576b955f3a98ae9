/*
 * The machine's clocks. This is the server's only source of time, so that a test can link a
 * stand-in in its place.
 */
#pragma once

#include "base/clock.h"

/* Time since boot, suspension included. */
int64_t system_clock_uptime_us(void);

struct wall system_clock_wall(void);

/* Differs from one boot to the next. 0 if the machine does not say. */
uint64_t system_clock_boot_id(void);

/* A descriptor that turns readable when the wall clock is set, or -1 and errno. */
int system_clock_watch(void);

/* Call when the descriptor is readable, before reading the clocks, to hear of the next step. */
void system_clock_rearm(int descriptor);
