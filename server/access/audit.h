/*
 * Tells the server's log who did what.
 *
 * A flood is summed up by kind, such as one user's CANCELs, so that it hides nothing of another.
 */
#pragma once

#include "base/clock.h"

#include <glib.h>

struct audit {
    GHashTable *kinds; /* those of the present period */
    int64_t period_ends_us;
    bool owes_sums;
};

void audit_init(struct audit *audit);

/* Writes the sums that it owes. */
void audit_fini(struct audit *audit);

/*
 * Counts an event, and says whether to report it in full. `kind` reads on as in "KIND 5 more
 * times", and there must be few of them. Times are uptimes.
 */
bool audit_count(struct audit *audit, const char *kind, const char *address, int64_t now_us);

/* Writes the sums that are due, and says when to call again, or NEVER_US. */
int64_t audit_flush(struct audit *audit, int64_t now_us);
