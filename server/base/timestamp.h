/* Times as people write them: Unix milliseconds, or RFC 3339 and its everyday variations. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"

struct timestamp {
    int64_t us; /* whole milliseconds, rounded up */
    bool local; /* it had no offset: `us` is the clock reading as if in UTC, and needs a zone */
};

/* A failure reads on from the name of the option: "looks like seconds; ...". */
bool timestamp_parse(struct bytes text, struct timestamp *timestamp, struct failure *failure);
