/*
 * Payloads on their way out of memory and back. What is read is checked against a checksum that
 * never left memory. A payload that cannot be written stays, and one that cannot be read is tried
 * again.
 */
#pragma once

#include "core/payloads.h"

/*
 * Does a slice of sending payloads out and asking for others, by adding to `transfers`. Returns
 * when to call it again if no transfer ends first, on the clock of `now_us`: now, later or
 * NEVER_US.
 */
int64_t payloads_start_transfers(struct payloads *all, int64_t now_us);

/* Takes back a transfer that has ended, and frees it. */
void payloads_end_transfer(struct payloads *all, struct transfer *transfer, int64_t now_us);

/* Whether new payloads must wait for the disk to take those that are too many. */
bool payloads_are_behind(const struct payloads *all);

/* Whether there is no room for a new one, as the disk does not take them. */
bool payloads_are_refused(const struct payloads *all);
