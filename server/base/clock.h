/*
 * The two clocks, as types that cannot be mixed up. Both count microseconds.
 *
 * Elapsed time only moves forward, and goes on across restarts. Wall time is Unix time, and jumps
 * when somebody sets the system clock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MILLISECONDS(n) ((int64_t)(n)*1000)
#define SECONDS(n) (MILLISECONDS(n) * 1000)
#define MINUTES(n) (SECONDS(n) * 60)
#define HOURS(n) (MINUTES(n) * 60)
#define DAYS(n) (HOURS(n) * 24)

#define DAY_S ((int64_t)86400)

#define NEVER_US INT64_MAX
#define LONGEST_DURATION_US DAYS(36525)          /* 100 years */
#define FIRST_WALL_US SECONDS(-62135596800)      /* the start of the year 1 */
#define LAST_WALL_US (SECONDS(253402300800) - 1) /* the end of the year 9999 */

struct elapsed {
    int64_t us;
};

struct wall {
    int64_t us;
};

/* Both clocks, read together. */
struct now {
    struct elapsed elapsed;
    struct wall wall;
};

enum clock {
    ELAPSED,
    WALL,
    CLOCKS
};

/* A time that follows one clock or the other. */
struct instant {
    int64_t us;
    enum clock clock;
};

static inline int64_t now_on(struct now now, enum clock clock)
{
    return clock == WALL ? now.wall.us : now.elapsed.us;
}

/* What `clock` will read at that instant, if nobody sets the wall clock after `now`. */
static inline int64_t instant_on(struct instant instant, enum clock clock, struct now now)
{
    return instant.us - now_on(now, instant.clock) + now_on(now, clock);
}

static inline struct instant instant_after(struct instant instant, int64_t duration_us)
{
    return (struct instant){instant.us + duration_us, instant.clock};
}

static inline bool instant_equal(struct instant a, struct instant b)
{
    return a.us == b.us && a.clock == b.clock;
}

static inline struct instant instant_of(struct elapsed elapsed)
{
    return (struct instant){elapsed.us, ELAPSED};
}

/* Negative once the instant has passed. */
static inline int64_t instant_remaining_us(struct instant instant, struct now now)
{
    return instant.us - now_on(now, instant.clock);
}

static inline bool instant_has_come(struct instant instant, struct now now)
{
    return instant_remaining_us(instant, now) <= 0;
}

/* Division that rounds down, for times before 1970 too. The divisor is above zero. */
static inline int64_t floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int64_t floor_ms(int64_t us)
{
    return floor_div(us, 1000);
}

static inline int64_t ceil_ms(int64_t us)
{
    return -floor_ms(-us);
}

/* The instant in Unix milliseconds, as replies show it. */
static inline int64_t instant_ms(struct instant instant, struct now now)
{
    return floor_ms(instant_on(instant, WALL, now));
}
