/* Durations as people write them: 250ms, 1.5h, "1h 30m". */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"

/*
 * Gives whole milliseconds, rounded up, in microseconds; negative after a leading minus sign.
 * A failure reads on from the name of the option: "needs a unit, such as 5s or 5ms".
 */
bool duration_parse(struct bytes text, int64_t *duration_us, struct failure *failure);

enum {
    STEPS_MAX = 32,
    STEPS_MAX_BYTES = 1024
};

/* Reads 2 to STEPS_MAX durations that are not negative, such as 1m,5m,30m. 0, or how many. */
size_t duration_parse_steps(struct bytes text, int64_t steps_us[STEPS_MAX],
                            struct failure *failure);

struct duration_text {
    char text[48];
};

/* The shortest form with whole numbers that duration_parse reads back: "1h30m", "250ms", "0". */
struct duration_text duration_format(int64_t duration_us);
