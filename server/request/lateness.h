/* How late deliveries are. One counts when its batch is committed, as only then does it leave. */
#pragma once

#include "base/histogram.h"
#include "base/recent_peak.h"

#include <glib.h>

struct lateness {
    struct histogram histogram;
    struct recent_peak recent_us;
    int64_t worst_us; /* since it was last cleared */
    GArray *held;     /* the deliveries that have not left, oldest first */
};

void lateness_init(struct lateness *lateness);
void lateness_fini(struct lateness *lateness);

/* `ready_us` is when its job was ready, on the same clock as `now_us` below. */
void lateness_hold(struct lateness *lateness, uint64_t batch, int64_t ready_us);
void lateness_release(struct lateness *lateness, uint64_t committed, int64_t now_us);

/* For when the held deliveries will never leave. */
void lateness_drop_held(struct lateness *lateness);
